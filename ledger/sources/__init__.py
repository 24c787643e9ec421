"""Other people's files, turned into manifests. `formats.read` detects which reader a file needs."""
