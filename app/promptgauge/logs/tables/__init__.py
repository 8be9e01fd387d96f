"""Any table of usage: its header, its columns matched by name, and its cells as spreadsheets write them."""
