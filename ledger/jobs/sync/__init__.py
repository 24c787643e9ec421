"""Sync: fetch each configured source whole, ingest it, and record what it no longer lists."""
