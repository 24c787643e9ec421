"""A snapshot as one zip."""

import os
import stat
import zipfile
from pathlib import Path
from unittest.mock import patch

import pytest

from ledger import BadInput, Unavailable, VerificationFailed, cite_snapshot, verify
from ledger.base import limits
from ledger.jobs.snapshots import archive

pytestmark = pytest.mark.xdist_group("snapshots")


def zipped(folder, *extras, spelled=str, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("again.zip", "w", method) as file:
        for path in folder.iterdir():
            file.writestr(spelled(path.name), path.read_bytes())
        for name, data in extras:
            file.writestr(name, data)
    return "again.zip"


def files_in(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def test_one_point_gives_one_zip_apart_from_a_packed_log_that_grew(measured, kledger):
    first = measured.export("first.zip", with_log=True)
    before = os.umask(0o077)
    try:
        with patch("time.time", return_value=2e9):
            measured.export("second.zip", with_log=True)
    finally:
        os.umask(before)
    assert Path("first.zip").read_bytes() == Path("second.zip").read_bytes()
    assert kledger.json("verify", "first.zip", "--replay")["replayed"]
    assert kledger.json("cite", "first.zip")["digest"] == first.digest

    measured.set_policy(tolerance=0.04)
    assert measured.export("later.zip", as_of=first.size, with_log=True).digest == first.digest
    then = files_in("first.zip")
    changed = [name for name, data in files_in("later.zip").items() if data != then.get(name)]
    assert {name.split("/")[0] for name in changed} == {"log"}


def test_a_zip_is_replaced_only_when_asked_and_only_whole(told):
    told.export("snapshot.zip", as_of=1)
    with pytest.raises(BadInput, match="--overwrite"):
        told.export("snapshot.zip")

    def fail_halfway(folder, path):
        path.write_bytes(b"PK")
        raise KeyboardInterrupt

    with patch.object(archive, "pack", fail_halfway), pytest.raises(KeyboardInterrupt):
        told.export("snapshot.zip", as_of=2, overwrite=True)
    assert (verify("snapshot.zip").size, [p.name for p in Path().iterdir()]) == (
        1,
        ["snapshot.zip"],
    )
    told.export("snapshot.zip", as_of=2, overwrite=True)
    assert verify("snapshot.zip").size == 2
    with zipfile.ZipFile("thesis.zip", "w") as file:
        file.writestr("thesis.tex", "")
    with pytest.raises(BadInput, match="not a snapshot"):
        told.export("thesis.zip", overwrite=True)


@pytest.mark.parametrize("top", ["", "./", "My data/", "a\\b\\"])
def test_it_is_read_as_people_zip_it_again(exported, top):
    extras = [(f"{top}.DS_Store", "x"), (f"__MACOSX/{top}._manifest.json", "x"), ("__MACOSX/", "")]
    path = zipped(exported / "csv", *extras, spelled=lambda name: top + name)
    assert verify(path) == verify(exported / "csv")
    assert cite_snapshot(path) == cite_snapshot(exported / "csv")


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../out", "lead out"),
        ("log\\..\\..\\out", "lead out"),
        ("/out", "lead out"),
        ("C:out", "lead out"),
        (link("log"), "lead out"),
        ("runs.csv", "twice"),
        ("./RUNS.csv", "twice"),
        ("runs.csv/more", "a file and a folder"),
    ],
)
def test_unsafe_names_are_refused(exported, name, message):
    path = zipped(exported / "csv", (name, "x"))
    for read in (verify, cite_snapshot):
        with pytest.raises(BadInput, match=message):
            read(path)


def test_bombs_are_refused(exported, monkeypatch):
    with pytest.raises(BadInput, match="another method"):
        verify(zipped(exported / "csv", method=zipfile.ZIP_BZIP2))
    monkeypatch.setattr(limits, "DOCUMENT", limits.MIB)
    with pytest.raises(BadInput, match="zip bomb"):
        verify(zipped(exported / "csv", ("zeros", bytes(16 * limits.MIB))))


def test_damage_and_strangers_are_named_by_the_zip(exported):
    with pytest.raises(VerificationFailed, match=r"^again.zip/notes is not part"):
        verify(zipped(exported / "csv", ("notes", "x")))
    with pytest.raises(VerificationFailed, match=r"'runs.csv' is not part"):
        verify(zipped(exported / "csv", ("runs.csv", "x"), spelled=lambda name: f"top/{name}"))
    with pytest.raises(VerificationFailed, match=r"^again.zip/proof.json: "):
        verify(
            zipped(exported / "csv", ("proof.json", "{"), spelled=lambda n: n.replace("proof", "."))
        )
    whole = Path(zipped(exported / "csv")).read_bytes()
    for damaged in (whole[:-100], whole[:200] + bytes(20) + whole[220:]):
        Path("again.zip").write_bytes(damaged)
        with pytest.raises(VerificationFailed, match="not a sound zip"):
            verify("again.zip")


def test_without_a_log_a_replay_says_what_to_give_it(story, exported, kledger):
    path = zipped(exported / "csv")
    said = kledger("verify", path, "--replay", code=4).err
    assert "again.zip has no packed log" in said
    assert "--ledger https://kernels.example.org. Or ask for an export made with --with-log" in said
    kledger("init", "--origin", "example.org/others")
    with pytest.raises(Unavailable, match=r"\.kledger is another ledger\. Give"):
        verify(path, replay=True)
    assert verify(path, replay=True, ledger=story.location).replayed


@pytest.mark.parametrize("name", ["mistyped.zip", "mistyped/", "."])
def test_citing_a_snapshot_that_is_not_there_says_so(book, kledger, name):
    for options in ([], ["--ledger", "nowhere"]):
        said = kledger("cite", name, *options, code=2).err
        assert "no such file" in said or "is not a snapshot" in said
