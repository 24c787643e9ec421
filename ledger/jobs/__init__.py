"""What the ledger does, one job a module."""
