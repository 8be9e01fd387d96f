"""Every log, transcript, span file and table, read into exchanges.

    files → records → a format, or a table → exchanges

`reading` takes one file through those steps, for runs and imports alike. `gathering` collects several files' calls.
"""
