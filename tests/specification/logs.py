"""The statements and text blobs of the test data, read without the product."""

import json
from base64 import b64decode
from functools import cache
from pathlib import Path

TESTS = Path(__file__).parents[1]
BASE = json.loads((TESTS / "corpus/base.json").read_bytes())
FROZEN = sorted(TESTS.glob("format1*/published"))


def statement_of(entry):
    return json.loads(b64decode(json.loads(entry)["envelope"]["payload"]))


def type_of(statement):
    return statement["predicateType"].split(":")[2]


def published_statements(folder):
    """Each frozen ledger fits in one tile. An older, narrower one may lie beside it."""
    tile = max(folder.glob("tile/entries/000.p/*"), key=lambda path: int(path.name)).read_bytes()
    while tile:
        end = 2 + int.from_bytes(tile[:2])
        yield statement_of(tile[2:end])
        tile = tile[end:]


def cases(topic="*"):
    for file in sorted(TESTS.glob(f"corpus/{topic}.jsonl")):
        yield from map(json.loads, file.read_bytes().splitlines())


@cache
def valid_statements():
    """Of the frozen ledgers and of the corpus's valid cases."""
    entries = {entry for case in cases() if case["verdict"] == "valid" for entry in case["entries"]}
    frozen = [statement for folder in FROZEN for statement in published_statements(folder)]
    return frozen + [statement_of(entry) for entry in (*BASE["entries"], *sorted(entries))]
