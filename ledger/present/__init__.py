"""Answers in words, for the terminal and the pages alike. Nothing here prints or escapes."""
