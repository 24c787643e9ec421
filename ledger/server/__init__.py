"""The ledger as a site: pages, a JSON API, tiles, and one route that takes signed events."""
