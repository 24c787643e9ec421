"""Attests until it is killed, and prints each entry that the ledger acknowledged."""

import itertools
import json
import os
import sys

from ledger import Ledger


def main():
    location, run = sys.argv[1:]
    with Ledger(location) as book:
        for n in itertools.count():
            [receipt] = book.attest(run, "reproduced", f"{os.getpid()} {n}").receipts
            line = json.dumps([receipt.index, receipt.event_id, book.checkpoint().decode()])
            os.write(1, f"{line}\n".encode())
