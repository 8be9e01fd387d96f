"""The usage log: recording, importing, storing and reporting. Importing this package loads no database."""
