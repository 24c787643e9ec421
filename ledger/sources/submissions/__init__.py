"""Submissions: the files inside one, and how little their rows may do."""
