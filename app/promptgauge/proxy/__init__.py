"""The recorder: a pass-through on this machine, behind which any program's calls to a model are written to a log."""
