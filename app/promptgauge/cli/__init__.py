"""The commands. Each module is one command or group, and only calls the library."""
