"""The `kledger` command: arguments and printing. Each command is a thin call into the API."""
