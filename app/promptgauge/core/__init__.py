"""The neutral types, and the plumbing that every other folder uses."""
