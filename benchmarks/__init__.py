"""Seeded ledgers, and the measurements behind docs/performance.md."""
