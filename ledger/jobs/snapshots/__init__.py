"""Snapshots: what they hold, in which files, and how one is written and checked."""
