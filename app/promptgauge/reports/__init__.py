"""Reports on the usage log.

Each module has functions of a `Selection` that give plain rows, which the library returns and `--json` prints, and
functions named `..._report` that put those rows into words, tables and charts for any renderer.
"""
