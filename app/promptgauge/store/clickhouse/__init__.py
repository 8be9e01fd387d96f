"""ClickHouse as the store of the usage log. Its client library is loaded only when a connection is made."""
