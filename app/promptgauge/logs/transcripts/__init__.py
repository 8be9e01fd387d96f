"""What coding agents write: their transcripts, and their output when run without a terminal."""
