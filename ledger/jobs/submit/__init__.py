"""Submitting: packing an author's results, and signing them into a file."""
