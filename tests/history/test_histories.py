"""`history` and `diff` look only at some entries. Here they are held to a look at every one."""

import random
from contextlib import suppress

import pytest

from ledger import BadInput
from ledger.manifests.identity import manifest_digest
from projections.model import group_ranks
from projections.model.supersessions import Links, Supersessions
from tests.history.test_ranking import interval
from tests.support import granted, runs, write_lines


def tangle(book, chance):
    """States that supersede each other across two groups, corrected, disputed and voided."""
    values = [(chance.randint(20, 30), chance.choice([0, 1, 3])) for _ in range(8)]
    documents = [
        interval(value, value - width, value + width, day=n + 1, workload=1 + (n % 5 == 0))
        for n, (value, width) in enumerate(values)
    ]
    digests = [manifest_digest(document) for document in documents]
    with granted(book, "importer", "thief") as thief:
        for step in range(60):
            n, action = chance.randrange(8), chance.randrange(10 if step > 4 else 4)
            with suppress(BadInput):
                if step == 35:
                    book.revoke("thief", "Stolen", compromised_since=4)
                elif action < 4:
                    state = {"run": documents[n], "supersedes": digests[n - 1]}
                    importer = thief if step < 35 and action < 2 else book
                    importer.ingest(write_lines("state.jsonl", [state]))
                elif action == 4:
                    book.supersede(digests[n], by=chance.choice(digests), reason="Why")
                elif action == 5:
                    book.dispute(digests[n], "other", "Why")
                elif action == 6:
                    book.retract(digests[n], "Why")
                else:
                    book.reinstate(digests[n], "Why")


def chain(book, chance):
    """One result's states, linked in any order, of which a few are corrected or disputed."""
    days = [20 if n == 3 else n + 1 for n in range(10)]  # `observed_before` can hide one
    documents = [interval(30 - n, 28 - n, 32 - n, day=day) for n, day in enumerate(days)]
    digests = [manifest_digest(document) for document in documents]
    book.ingest(write_lines("state.jsonl", documents[:1]))
    book.retract(digests[0], "Why")
    book.dispute(digests[0], "other", "Why")
    with granted(book, "importer", "thief") as thief:
        for n in chance.sample(range(1, 10), 9):
            state = {"run": documents[n], "supersedes": digests[n - 1]}
            (thief if n == 5 else book).ingest(write_lines("state.jsonl", [state]))
    book.dispute(chance.choice(digests), "other", "Why")
    book.reinstate(chance.choice(digests), "Why")
    book.revoke("thief", "Stolen", compromised_since=4)


def barring(book, chance):
    """Runs that come before and after overlapping bars. A stolen key sets or lifts some."""
    documents = [interval(n, n - 1, n + 1, day=chance.randint(1, 6)) for n in range(20, 36, 2)]
    digests, protocol = [*map(manifest_digest, documents)], documents[0]["spec"]["protocolDigest"]
    ends = [None, None, "2026-01-02", "2026-01-03", "2026-01-05"]
    book.ingest(write_lines("run.jsonl", [interval(50, 49, 51, day=7)]))
    book.bar(protocol, "Why", until="2026-01-04")  # so some faster runs are barred as they come
    book.ingest(write_lines("run.jsonl", [interval(10, 9, 11, day=1)]))
    with granted(book, "maintainer", "thief") as thief:
        for step in range(32):
            signer, action = chance.choice([book, thief] if step < 22 else [book]), step % 4
            with suppress(BadInput):
                if step == 22:
                    book.revoke("thief", "Stolen", compromised_since=4)
                elif action == 0:
                    chosen = documents.pop(chance.randrange(len(documents)))
                    book.ingest(write_lines("run.jsonl", [chosen]))
                elif action == 1:
                    signer.bar(
                        protocol, "Why", start=chance.choice(ends), until=chance.choice(ends)
                    )
                elif chance.random() < 0.3:
                    signer.bar(protocol, "Why", lift=True)
                else:
                    chance.choice([book.retract, book.reinstate])(chance.choice(digests), "Why")


def described(run):
    fallen = [reason.lower() for reason in run.reasons]
    state = (*fallen, "standing")[0]
    return {"state": state, "flags": ", ".join(run.flags) or None, "rank": run.rank}


def far_apart(book, sizes):
    """Diffs over many entries, with their causes, and what is left when a late run is hidden."""
    return [
        (
            book.view(size).diff(size // 3),
            list(book.view(size, observed_before="2026-01-15").runs()),
        )
        for size in sizes[4::4]
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("write", [tangle, chain, barring])
def test_a_history_has_every_change_and_a_diff_finds_each(book, monkeypatch, write, seed):
    write(book, random.Random(seed))
    sizes = range(1, book.view().size + 1)
    with monkeypatch.context() as plain:  # every run is taken to be an heir, with no shortcut
        links = Supersessions.links
        plain.setattr(Supersessions, "links", lambda *args: Links(*links(*args)[:2], True))
        past = {size: {run.digest: described(run) for run in runs(book, size)} for size in sizes}
        long_range = far_apart(book, sizes)
    monkeypatch.setattr(group_ranks, "_SMALL", 0)
    for size in sizes:
        assert {run.digest: described(run) for run in runs(book, size)} == past[size]

    assert far_apart(book, sizes) == long_range

    voided = {"state": "voided", "flags": None, "rank": None}
    for run in past[sizes[-1]]:
        moments = {moment.cause.index: moment.changes for moment in book.view().history(run)}
        told = dict(voided)
        for size in sizes:
            told |= {c.field: c.after for c in moments.get(size - 1, ()) if c.field in told}
            assert told == past[size].get(run, voided), (run, size)

    for size in sizes[1:]:
        before, after = past[size - 1], past[size]
        moved = {
            r
            for r in before | after
            if before.get(r, voided)["state"] != after.get(r, voided)["state"]
        }
        assert moved <= {change.run for change in book.view(size).diff(size - 1).changes}
