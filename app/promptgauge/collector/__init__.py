"""The collector: services send it spans or lines over HTTP, and it keeps their rows.

server → bodies → reading → intake (span_memory, the synced inbox) → answer
                                      └→ loader, in its own time → the store
"""
