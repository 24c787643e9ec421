"""NVBench's results."""
