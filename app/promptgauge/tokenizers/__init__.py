"""One text on several tokenizers: counts and costs, token boundaries, and where they disagree."""
