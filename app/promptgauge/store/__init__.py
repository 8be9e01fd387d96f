"""Where the usage log's rows are kept: DuckDB or ClickHouse."""
