"""Sending rows to a collector. They wait in a folder of the inbox, from which a thread ships them.

A line is forgotten only once the collector has answered for it, and one that is sent twice is stored once. So either
side may stop at any moment. Any process that sends from a folder sends all that is in it, one process at a time.
"""
