"""Which ingests cite which files: what an audit of sources asks."""

from collections.abc import Collection, Iterator

from ledger.base.batches import batches
from ledger.base.canonical import Json
from ledger.events.types import Type
from projections.model.view import View
from projections.tables.columns import Ingest
from projections.tables.lists import AMONG, json_list

_AT_A_TIME = 1024


def ingests_by_file(view: View) -> dict[str | None, list[int]]:
    """The entries that cite each results file, void ones too. None has those that cite no file,
    and a file that was captured and never cited has no entries."""
    by_file: dict[str | None, list[int]] = {
        event.subject: [] for event in view.of_type(Type.CAPTURED) if event.body["kind"] == "input"
    }
    sql = "SELECT file, entry FROM ingests WHERE entry < ? ORDER BY entry"
    for file, entry in view.query(sql, (view.size,)):
        by_file.setdefault(file, []).append(entry)
    return by_file


def ingests_in(view: View, entries: list[int]) -> Iterator[Ingest]:
    """Void ones too."""
    sql = f"SELECT * FROM ingests WHERE entry {AMONG} ORDER BY entry"
    for some in map(json_list, batches(entries, _AT_A_TIME)):
        yield from map(Ingest._make, view.query(sql, (some,)))


def ingests_titled(view: View, titles: Collection[str]) -> list[Ingest]:
    """No index holds the title, so ask for all of them at once."""
    wanted = json_list(titles)
    return view.ingests(f"title {AMONG}", (wanted,))


def capture_of(view: View, digest: str) -> Json | None:
    """The file's first name, and its latest visibility."""
    bodies = [event.body for event in view.events(digest) if event.type is Type.CAPTURED]
    return bodies[0] | {"blob": bodies[-1]["blob"]} if bodies else None
