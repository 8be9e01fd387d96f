"""Recording calls as rows. Importing this package loads no database."""
