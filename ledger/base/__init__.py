"""What every layer shares: errors, limits, canonical JSON, times, units and files."""
