"""FAULT_ROUNDS sets how many writers are killed on each database; `make faults` asks for 1,000."""

import json
import os
import random
import signal
import time
from functools import partial
from pathlib import Path

import pytest

from ledger import Ledger, verify
from tests.support import (
    ORIGIN,
    TRACES,
    interrupter,
    run_document,
    run_of,
    runs,
    write_lines,
    writer,
)
from tests.support.forked import Forked

ROUNDS = int(os.environ.get("FAULT_ROUNDS", "8"))


def test_killing_writers_loses_nothing_that_was_acknowledged(location):
    chance, acknowledged = random.Random(1), []
    with Ledger.create(location, origin=ORIGIN) as book:
        book.ingest(TRACES / "h100-card-a-pass-1.jsonl")
        start_writer = partial(Forked, writer.main, location, run_of(book, "torch_eager"))
        writers = [start_writer() for _ in range(4)]
        try:
            for remaining in range(max(ROUNDS, 4), 0, -1):
                with writers.pop(chance.randrange(len(writers))) as victim:
                    acknowledged.append(json.loads(victim.stdout.readline()))
                    time.sleep(chance.uniform(0, 0.05))
                    victim.kill()
                    acknowledged += map(json.loads, victim.stdout)
                assert victim.returncode == -signal.SIGKILL
                if remaining > 4:
                    writers.append(start_writer())
        finally:
            for survivor in writers:
                survivor.kill()
        held = {entry.index: entry.event_id for entry in book.view().log()}
        assert [held[index] for index, _, _ in acknowledged] == [
            event for _, event, _ in acknowledged
        ]
        assert book.audit(checkpoints=list({note.encode() for *_, note in acknowledged})).ok
        assert book.set_policy(tolerance=0.1).entry == len(held)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_an_interrupted_command_finishes_when_repeated(location, stop):
    def interrupted(stage, *arguments, more=""):
        with Forked(interrupter.main, stage, stop.value, *arguments, "--ledger", location) as ended:
            printed = ended.stdout.read()
        said = f"\nInterrupted. Whatever was committed stays, and no commit is half done.\n{more}"
        assert (ended.returncode, printed) == ((130, said) if stop == signal.SIGINT else (-9, ""))

    # Just over one page of 1,024 entries, so that each command has more to do when it is stopped.
    write_lines("runs.jsonl", (run_document(n, workload=n // 50) for n in range(1, 1100)))
    with Ledger.create(location, origin=ORIGIN) as book:
        interrupted("reading", "ingest", "runs.jsonl")
        assert book.view().size == 1
        count = "This ingest had committed at least 1,024 entries. Repeat it to add the rest.\n"
        interrupted("appending", "ingest", "runs.jsonl", more=count)
        assert book.view().size == 1 + 1024
        assert book.ingest("runs.jsonl").size == 1101
        interrupted("projecting", "rebuild")
        assert len(runs(book)) == 1099
        interrupted("exporting", "export", "snapshot")
        assert not Path("snapshot").exists()
        assert book.export("snapshot").size == verify("snapshot").size
        assert not list(Path().glob(".*.draft"))
        interrupted("writing tiles", "publish", "site")
        assert not Path("site/checkpoint").exists()
        book.publish("site")
    with Ledger("site") as published:
        assert published.audit().size == 1101
