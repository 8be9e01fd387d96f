"""What the readers and writers of each API's requests share."""
