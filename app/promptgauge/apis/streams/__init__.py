"""A streamed response, from its bytes to what it has said."""
