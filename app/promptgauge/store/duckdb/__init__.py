"""A DuckDB file as the store of the usage log."""
