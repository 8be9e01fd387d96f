"""The sections of the Tokenizers page."""
