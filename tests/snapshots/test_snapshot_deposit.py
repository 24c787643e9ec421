"""What describes a snapshot: its data package, dataset card and citations."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow.parquet
import pytest
import yaml

from ledger import BadInput, VerificationFailed, cite_snapshot, verify
from ledger.jobs.snapshots import licences
from projections.answers import Source
from tests.support import ORIGIN

pytestmark = pytest.mark.xdist_group("snapshots")
TITLE = '--- "Fast": <b>50%</b> & {more} # größer'
AUTHORS = ["Family, One and Two", "1e3"]


def errors_in(package):
    import frictionless

    return frictionless.validate(package).flatten(["type"])


def header_of(folder):
    return yaml.safe_load(Path(folder, "README.md").read_text().split("\n---\n")[0])


@pytest.mark.parametrize("format", ["jsonl", "csv", "sqlite", "manifests"])
def test_frictionless_accepts_it(exported, format):
    assert errors_in(str(exported / format / "datapackage.json")) == []


def test_frictionless_accepts_empty_tables_and_sees_broken_keys(told, exported):
    for format in ("jsonl", "csv"):
        told.export(format, format=format, as_of=1)
        assert errors_in(f"{format}/datapackage.json") == []
    shutil.copytree(exported / "csv", "broken")
    shutil.copy("csv/workloads.csv", "broken")
    assert {kind for [kind] in errors_in("broken/datapackage.json")} == {
        "foreign-key",
        "hash-count",
    }


@pytest.mark.parametrize("format", ["sqlite", "parquet"])
def test_the_schemas_fit_the_rows_that_frictionless_does_not_read_here(exported, format):
    """It reads Parquet only with pandas, and SQLite only by URL. So it is handed the rows."""
    import frictionless

    def rows_of(path, table):
        if format == "parquet":
            rows = pyarrow.parquet.read_table(path)
            return [rows.column_names, *(list(row.values()) for row in rows.to_pylist())]
        with closing(sqlite3.connect(path)) as db:
            rows = db.execute(f'SELECT * FROM "{table}"')
            return [[column[0] for column in rows.description], *map(list, rows)]

    package = json.loads((exported / format / "datapackage.json").read_text())
    assert frictionless.Package.validate_descriptor(package).valid
    resources = [
        {
            "name": each["name"],
            "schema": each["schema"],
            "data": rows_of(exported / format / each["path"], each["name"]),
        }
        for each in package["resources"]
    ]
    assert errors_in({"resources": resources}) == []


def test_every_column_is_described_alike_in_three_places(exported):
    folder = exported / "sqlite"
    readme = (folder / "README.md").read_text()
    package = json.loads((folder / "datapackage.json").read_text())
    datasette = json.loads((folder / "metadata.json").read_text())["databases"]["snapshot"]
    with closing(sqlite3.connect(folder / "snapshot.db")) as db:
        for resource in package["resources"]:
            name, fields = resource["name"], resource["schema"]["fields"]
            described = {field["name"]: field["description"] for field in fields}
            assert list(described) == [row[1] for row in db.execute(f'PRAGMA table_info("{name}")')]
            assert datasette["tables"][name]["columns"] == described
            section = readme.split(f"### {name}\n")[1].split("###")[0]
            assert all(f"`{column}`" in section for column in described)
            assert all(text and text in section for text in described.values())


def test_the_card_names_the_tables_and_licences(exported):
    header = header_of(exported / "parquet")
    assert header["configs"][0] == {
        "config_name": "runs",
        "data_files": "runs.parquet",
        "default": True,
    }
    files = {path.name for path in (exported / "parquet").glob("*.parquet")}
    assert {config["data_files"] for config in header["configs"]} == files
    assert (header["license"], "configs" in header_of(exported / "sqlite")) == (["unknown"], False)
    free, own = (Source(source="s", name="S", licence=name) for name in ("apache-2.0", "Ours"))
    assert licences.for_the_hub([own, free]) == ["apache-2.0", "other"]
    assert (licences.shared_by([free]), licences.shared_by([free, own])) == ("Apache-2.0", None)


def test_the_title_authors_and_doi_are_signed_and_stay_text(story, kledger):
    credits = ["--title", TITLE, "--doi", "https://doi.org/10.5281/zenodo.1_2"]
    credits += [part for author in AUTHORS for part in ("--author", author)]
    kledger("export", "snapshot", "--as-of", 3, "--ledger", story.location, *credits)
    assert verify("snapshot", replay=True, ledger=story.location).replayed

    assert header_of("snapshot")["pretty_name"] == TITLE
    assert r"\<b\>50%\</b\>" in Path("snapshot/README.md").read_text()
    cff = yaml.safe_load(text := Path("snapshot/CITATION.cff").read_text())
    assert (cff["title"], cff["doi"], cff["type"]) == (TITLE, "10.5281/zenodo.1_2", "dataset")
    person = {"family-names": "Family", "given-names": "One and Two"}
    assert (cff["authors"], 'name: "1e3"' in text) == ([person, {"name": "1e3"}], True)
    citation = cite_snapshot("snapshot")
    assert citation.text.startswith("Family, One and Two; 1e3 (")
    assert citation.text.endswith("https://doi.org/10.5281/zenodo.1_2")
    assert "author = {{Family}, {One and Two} and {1e3}}," in citation.bibtex
    assert r"50\%</b> \& \textbraceleft{}more" in citation.bibtex
    assert "doi = {10.5281/zenodo.1_2}," in citation.bibtex

    manifest = Path("snapshot/manifest.json")
    manifest.write_bytes(manifest.read_bytes().replace(b"Family", b"Impostor"))
    with pytest.raises(VerificationFailed, match="not what its exporter signed"):
        cite_snapshot("snapshot")


def test_without_them_the_ledger_is_the_author(exported):
    cff = yaml.safe_load((exported / "csv/CITATION.cff").read_text())
    assert (cff["title"], cff["authors"]) == (f"Snapshot of {ORIGIN}", [{"name": ORIGIN}])


@pytest.mark.parametrize(
    "credit",
    [{"title": " "}, {"title": "a\nb"}, {"authors": ["\x1b[2J"]}, {"doi": "10.5281/a}"}],
)
def test_what_a_citation_cannot_hold_is_refused(told, credit):
    with pytest.raises(BadInput, match=r"^(title|author|doi): expected"):
        told.export("snapshot", **credit)
