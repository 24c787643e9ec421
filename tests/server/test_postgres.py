import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import Ledger, Unavailable
from ledger.home import Home
from tests.support import ORIGIN, TRACES, run_of
from tests.support.commands import serving
from tests.support.postgres import PASSWORD


def test_two_servers_write_across_a_database_restart(cluster):
    database = cluster.database("two_servers")
    with Ledger.create(database, origin=ORIGIN) as book:
        book.ingest(TRACES / "h100-card-a-pass-1.jsonl")
        run, status = run_of(book, "torch_eager"), book.view().status()
        shutil.copytree(Home().keys(status.id).path, Home("second-host").keys(status.id).path)
        acknowledged, checkpoints = {}, []

        def write(url, name):
            with Ledger(url, key=book.key, home=f"client-{name}") as remote:
                for n in range(12):
                    for attempt in range(20):
                        try:
                            note = f"{name} {n} {attempt}"
                            acknowledged[remote.attest(run, "reproduced", note).entry] = note
                            checkpoints.append(remote.checkpoint())
                            break
                        except Unavailable:
                            time.sleep(0.3)

        second_host = os.environ | {"KLEDGER_HOME": "second-host"}
        with (
            serving(database) as one,
            serving(database, env=second_host) as two,
            ThreadPoolExecutor(4) as pool,
        ):
            writers = [pool.submit(write, url, n) for n, url in enumerate([one, two] * 2)]
            while len(acknowledged) < 12 and not any(writer.done() for writer in writers):
                time.sleep(0.01)
            cluster.crash()
            cluster.start()
            for writer in writers:
                writer.result()
        held = {note.entry: note.note for note in book.view().show(run).attestations}
        assert len(acknowledged) >= 48
        assert acknowledged.items() <= held.items()
        assert len(set(held.values())) == len(held)
        assert book.audit(vkey=status.vkey, checkpoints=checkpoints).size == status.size + len(held)


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("postgresql://ledger:{password}@127.0.0.1:{port}/absent", 4),
        ("postgresql://ledger:{password}x@127.0.0.1:{port}/postgres", 4),
        ("postgresql://ledger@127.0.0.1:{port}/postgres?password={password}", 4),
        ("postgresql://ledger:a@{password}@127.0.0.1:{port}/postgres", 2),
        ("postgresql://ledger:{password}%zz@127.0.0.1:{port}/postgres", 2),
    ],
)
def test_passwords_never_appear(cluster, kledger, url, code):
    said = kledger(
        "audit", "--json", "--ledger", url.format(password=PASSWORD, port=cluster.port), code=code
    )
    assert "127.0.0.1" in said.err
    assert PASSWORD not in said.out + said.err
