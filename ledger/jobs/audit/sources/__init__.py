"""The audit of sources: each run against the row of the file that it cites."""
