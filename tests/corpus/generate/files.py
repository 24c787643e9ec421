"""The data files: the base history, and a file of cases for each topic."""

import json
from importlib import import_module

from tests.corpus.generate.cases import base_history

TOPICS = ("form", "members", "keys", "blobs", "runs", "remarks", "bars", "interpreters")


def corpus_files():
    files = {"base.json": json.dumps(base_history(), indent=1) + "\n"}
    for topic in TOPICS:
        cases = import_module(f"tests.corpus.generate.{topic}").cases.written
        files[f"{topic}.jsonl"] = "".join(json.dumps(case) + "\n" for case in cases)
    return files
