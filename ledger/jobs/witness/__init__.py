"""Being a witness for other people's logs. It needs no ledger."""
