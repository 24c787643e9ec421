"""A ledger somewhere else: read as tiles from a folder or URL, and written over HTTP."""
