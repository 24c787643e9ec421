"""Which kernel is fastest for a problem. `answer` puts the other modules together."""
