import csv
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow.parquet
import pytest

from ledger import (
    BadInput,
    Filters,
    Key,
    Ledger,
    Unavailable,
    VerificationFailed,
    cite_snapshot,
    clone,
    verify,
)
from ledger.base.files import file_digest
from ledger.jobs.snapshots import formats
from ledger.jobs.snapshots.export import _envelope
from ledger.jobs.snapshots.formats import FORMATS
from ledger.jobs.snapshots.tables import LATEST, LAYOUTS
from tests.support import ORIGIN, lines_of, run_document, run_of, runs, write_lines
from tests.support.commands import spawn


@pytest.fixture
def told(story):
    with Ledger(story.location) as ledger:
        yield ledger


def sign_again(folder):
    """What a dishonest exporter can do: vouch for whatever is in the files."""
    manifest = json.loads(Path(folder, "manifest.json").read_text())
    manifest["files"] = {name: file_digest(Path(folder, name)) for name in manifest["files"]}
    Path(folder, "manifest.json").write_bytes(signed := json.dumps(manifest).encode())
    Path(folder, "manifest.sig").write_bytes(_envelope(signed, Key()))


def alter_a_row(path):
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("UPDATE runs SET project = 'Impostor' WHERE project LIKE 'Proud%'")
    elif path.suffix == ".parquet":
        rows = pyarrow.parquet.read_table(path)
        pyarrow.parquet.write_table(rows.slice(1), path)
    else:
        path.write_bytes(path.read_bytes().replace(b"Proud Wren", b"Impostor"))


@pytest.mark.parametrize("format", FORMATS)
def test_only_a_replay_catches_an_exporter_who_alters_rows(story, told, format):
    told.export("snapshot", format=format, with_log=True)
    found = verify("snapshot", vkey=story.vkey)
    assert (found.exporter, "--replay" in found.does_not_prove) == (told.key.fingerprint, True)
    assert verify("snapshot", vkey=story.vkey, replay=True).replayed
    files = formats.files_of(format, LAYOUTS[LATEST])
    alter_a_row(path := Path("snapshot", files.get("runs") or files["manifests"]))
    with pytest.raises(VerificationFailed, match=f"{path.name} was changed"):
        verify("snapshot")
    sign_again("snapshot")
    assert verify("snapshot").exporter != told.key.fingerprint
    for ledger in (None, story.location):
        with pytest.raises(VerificationFailed, match=rf"{path.name}: row \d+ of"):
            verify("snapshot", replay=True, ledger=ledger)


def test_a_row_left_out_another_root_and_another_key(story, told, book):
    told.export("snapshot", as_of=story.size - 1)
    with pytest.raises(VerificationFailed, match="not signed by"):
        verify("snapshot", vkey=book.view().status().vkey)
    with pytest.raises(VerificationFailed, match="another ledger"):
        verify("snapshot", replay=True, ledger=".kledger")
    write_lines("snapshot/disputes.jsonl", lines_of("snapshot/disputes.jsonl")[:-1])
    sign_again("snapshot")
    with pytest.raises(VerificationFailed, match="of disputes is missing"):
        verify("snapshot", replay=True, ledger=story.location)
    manifest = json.loads(Path("snapshot/manifest.json").read_text())
    write_lines("snapshot/manifest.json", [manifest | {"size": 9}])
    with pytest.raises(VerificationFailed, match="not what its exporter signed"):
        verify("snapshot")
    sign_again("snapshot")
    with pytest.raises(VerificationFailed, match="does not tie"):
        verify("snapshot")


def edit_manifest(edit):
    manifest = json.loads(Path("snapshot/manifest.json").read_text())
    edit(manifest)
    write_lines("snapshot/manifest.json", [manifest])
    sign_again("snapshot")


def test_a_signature_must_be_by_the_exporter_that_it_names(book):
    book.export("snapshot")
    sign_again("snapshot")
    envelope = json.loads(Path("snapshot/manifest.sig").read_text())
    envelope["signatures"][0]["keyid"] = book.key.public
    write_lines("snapshot/manifest.sig", [envelope])
    with pytest.raises(VerificationFailed, match="not what its exporter signed"):
        verify("snapshot")


def test_a_file_may_be_neither_lost_nor_left_off_the_list(book):
    book.export("snapshot")
    Path("snapshot/disputes.jsonl").unlink()
    with pytest.raises(VerificationFailed, match=r"disputes\.jsonl is missing"):
        verify("snapshot")
    edit_manifest(lambda manifest: manifest["files"].pop("disputes.jsonl"))
    with pytest.raises(VerificationFailed, match="does not list its format's files"):
        verify("snapshot")


def test_a_later_releases_format_asks_for_an_upgrade(book):
    book.export("snapshot")
    edit_manifest(lambda manifest: manifest.update(format="arrow"))
    with pytest.raises(Unavailable, match="upgrade"):
        verify("snapshot")


def test_a_replay_holds_the_manifest_to_the_log(book):
    book.export("snapshot", with_log=True)
    edit_manifest(lambda manifest: manifest["policy"].update(tolerance=0.001))
    with pytest.raises(VerificationFailed, match="the manifest's policy is not what the log gives"):
        verify("snapshot", replay=True)


def test_a_replay_catches_a_row_that_was_added_at_the_end(book):
    book.ingest(write_lines("run.json", [run_document(5)]))
    book.export("snapshot", with_log=True)
    write_lines("snapshot/runs.jsonl", lines_of("snapshot/runs.jsonl") * 2)
    sign_again("snapshot")
    with pytest.raises(VerificationFailed, match="row 2 of runs is not in the log"):
        verify("snapshot", replay=True)


@pytest.mark.parametrize("format", ["jsonl", "csv", "manifests"])
def test_one_point_gives_the_same_bytes(measured, format):
    measured.attest(run_of(measured, "torch_eager"), "reproduced", "Größe")
    size = measured.export("first", format=format).size
    measured.retract(run_of(measured, "torch_fused"), "Later")
    elsewhere = os.environ | {
        "TZ": "Asia/Kolkata",
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONHASHSEED": "7",
    }
    assert not spawn(
        "export", "second", "--format", format, "--as-of", size, env=elsewhere
    ).communicate()[1]
    first, second = (
        {p.name: p.read_bytes() for p in Path(f).iterdir()} for f in ("first", "second")
    )
    assert first == second


def test_both_databases_give_the_same_snapshot(story, told, location):
    clone(story.location, location)
    with Ledger(location) as copy:
        assert copy.export("a", as_of=40).digest == told.export("b", as_of=40).digest


def test_filters_keep_the_ranks_of_the_whole_group(measured):
    measured.export("snapshot", filters=Filters(implementation="torch_eager"))
    assert [row["rank"] for row in lines_of("snapshot/runs.jsonl")] == [4] * 4
    assert verify("snapshot", replay=True).replayed


def test_sqlite_has_foreign_keys_and_search(told):
    told.export("snapshot", format="sqlite")
    with closing(sqlite3.connect("snapshot/snapshot.db")) as db:
        assert {row[2] for row in db.execute("PRAGMA foreign_key_list(runs)")} == {
            "groups",
            "sources",
            "implementations",
            "governance",
        }
        assert list(db.execute("PRAGMA foreign_key_check")) == []
        assert list(db.execute("SELECT count(*) FROM runs_fts('triton')")) == [(3,)]


def test_manifests_ingest_again(told, book):
    told.export("snapshot", format="manifests")
    book.ingest("snapshot")

    def facts(ledger):
        return {
            (r.digest, r.comparison_key, r.rank, r.project, r.source, *r.reasons)
            for r in runs(ledger)
        }

    assert facts(book) == facts(told)
    assert "KernelIndex" in Path("snapshot/README.md").read_text()


@pytest.mark.parametrize("title", ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1"])
def test_text_stays_text_in_a_spreadsheet(book, title):
    book.ingest(write_lines("run.json", [run_document(5, title=title)]))
    book.export("snapshot", format="csv")
    with Path("snapshot/runs.csv").open(newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["title"], row["value"]) == ("'" + title, "5")


def test_a_csv_file_cannot_drive_a_terminal(book, monkeypatch):
    book.ingest(write_lines("run.json", [run_document(5, title="a\x1b[2J\x9b\u202e\tb")]))
    book.export("snapshot", format="csv")
    assert "a\\u001b[2J\\u009b\\u202e\tb" in Path("snapshot/runs.csv").read_text()
    with monkeypatch.context() as as_released:
        as_released.setattr(formats, "_harmless", str)
        book.export("released", format="csv")
    assert "\x1b" in Path("released/runs.csv").read_text()
    for folder in ("snapshot", "released"):
        assert verify(folder, replay=True, ledger=".kledger").replayed


def test_nothing_is_overwritten_unasked(told):
    told.export("snapshot")
    with pytest.raises(BadInput, match="--overwrite"):
        told.export("snapshot")
    assert told.export("snapshot", as_of=9, overwrite=True).size == verify("snapshot").size == 9
    Path("mine").mkdir()
    Path("mine/thesis").touch()
    with pytest.raises(BadInput, match="not a snapshot"):
        told.export("mine", overwrite=True)
    assert sorted(path.name for path in Path().iterdir()) == ["mine", "snapshot"]


def test_proofs_verify_offline_and_say_what_they_do_not_prove(story, kledger):
    file = kledger.json("prove", story.retracted, "--ledger", story.location)["file"]
    assert "never retracted" in kledger("verify", file, "--vkey", story.vkey).out
    assert "--vkey" in kledger("verify", file, code=2).err
    lines = Path(file).read_text().split("\n")
    lines[3], lines[4] = lines[4], lines[3]
    Path(file).write_text("\n".join(lines))
    assert "not at index" in kledger("verify", file, "--vkey", story.vkey, code=1).err


def test_citations_pin_the_digest_size_and_root(story, told):
    status, snapshot = told.view().status(), told.export("snapshot")
    for citation, digest in (
        (told.view().cite(story.run), story.run),
        (cite_snapshot("snapshot"), snapshot.digest),
    ):
        for text in (citation.text, citation.markdown, citation.bibtex):
            assert all(str(part) in text for part in (digest, status.size, status.root, ORIGIN))
    assert (
        told.view().cite(story.run).url
        == f"https://kernels.example.org/runs/{story.run}?as_of={story.size}"
    )
    assert r"triton\_8\_warps" in told.view().cite(story.run).bibtex


@pytest.mark.parametrize(
    ("format", "file", "old", "new"),
    [
        ("jsonl", "runs.jsonl", b'"rank":1,', b'"rank":true,'),
        ("jsonl", "attestations.jsonl", b'"note":null', b'"note":"Invented"'),
        ("csv", "runs.csv", b"digest,kind", b"digest,digest"),
        ("parquet", "runs.parquet", b"digest", b"\xff" * 6),
    ],
)
def test_a_replay_is_exact(story, told, format, file, old, new):
    told.export("snapshot", format=format)
    path = Path("snapshot", file)
    path.write_bytes(path.read_bytes().replace(old, new))
    sign_again("snapshot")
    with pytest.raises(VerificationFailed, match=file):
        verify("snapshot", replay=True, ledger=story.location)


def test_text_that_is_missing_is_not_taken_for_erased(story, told):
    told.publish("site")
    blob = told.view().entry(story.note).body["text"]["digest"]
    Path("site/blobs", blob[7:9], blob[7:]).unlink()
    with Ledger("site", key=Key()) as remote:
        assert not remote.view().entry(story.note).erased
        with pytest.raises(VerificationFailed, match="no entry erased it"):
            remote.export("snapshot")


def test_no_fallen_run_ranks_again_in_a_new_ledger(measured):
    for solution in ("triton_8_warps", "triton_4_warps"):
        measured.supersede(
            run_of(measured, solution), by=run_of(measured, "torch_eager"), reason="Why"
        )
    measured.supersede(
        run_of(measured, "torch_fused"), by=run_of(measured, "torch_fused", 8), reason="Why"
    )
    measured.export("snapshot", format="manifests")
    with Ledger.create("new", origin=ORIGIN) as new:
        new.ingest("snapshot")
        assert {r.digest: r.rank for r in runs(new)} == {r.digest: r.rank for r in runs(measured)}
        assert len(runs(new, status="superseded")) == 2


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", " \n").encode(),
        lambda text: text.rstrip().encode("utf-8-sig"),
        lambda text: (text + "\n \n").encode(),
    ],
)
def test_proofs_and_checkpoints_as_people_save_them(story, told, kledger, saved):
    Path("proof").write_bytes(saved(told.view().prove(story.run).decode()))
    assert verify("proof", vkey=story.vkey).run == story.run
    Path("checkpoint").write_bytes(saved(told.checkpoint(1).decode()))
    report = kledger.json("audit", "--checkpoint", "checkpoint", "--ledger", story.location)
    assert 1 in report["consistent_with"]
