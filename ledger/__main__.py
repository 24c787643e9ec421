"""`python -m ledger` is `kledger`."""

from ledger.cli.main import main

main()
