"""The news: what `diff` finds across each commit, and the disputes, read from the latest back."""
