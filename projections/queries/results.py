"""What an ingest needs to know of the results and problems that the ledger holds already."""

from collections.abc import Iterator

import orjson

from ledger.manifests.identity import Manifest
from projections.model.view import View
from projections.tables.columns import INGEST_SECOND, Ingest
from projections.tables.lists import AMONG, json_list


def problem_manifests(view: View) -> Iterator[tuple[Manifest, tuple[str, ...]]]:
    """Every workload suite, operation, model and serving workload, each with its names."""
    kinds = "'WorkloadSuite', 'OperationSpec', 'ModelRevision', 'ServingWorkload'"
    for row in view.registrations(f"kind IN ({kinds})", ()):
        manifest = Manifest(row.digest, view.manifest(row.digest) or {})
        yield manifest, (row.title, *orjson.loads(row.names))


def registered_names(view: View, digest: str) -> tuple[str, ...]:
    """Every title and name under which a manifest was registered."""
    rows = view.registrations("digest = ?", (digest,))
    return tuple(name for row in rows for name in (row.title, *orjson.loads(row.names)))


def submission_titles(view: View) -> Iterator[str]:
    """The titles of the implementations that were submitted to a GPU MODE board."""
    where = "kind = 'ImplementationRevision' AND title LIKE '% · submission %'"
    yield from (row.title for row in view.registrations(where, ()))


def unused_ids(view: View, external_ids: list[str]) -> set[str]:
    """Those of the ids that no source has used. SQLite's JSON cuts text short at a NUL."""
    used = "SELECT 1 FROM ingests WHERE external_id = ids.value"
    sql = f"SELECT ids.value FROM json_each(?) AS ids WHERE NOT EXISTS ({used})"
    asked = json_list([each for each in external_ids if "\0" not in each])
    return {found for (found,) in view.query(sql, (asked,))}


def serving_twins(view: View, row: Ingest) -> list[Ingest]:
    """A serving run is provisional if its model and workload are only names. Its twin is the same
    result under the real ones, and so in another group. The title holds the scenario."""
    same = "external_id = ? AND +source = ? AND +benchmark = ? AND +title = ? AND +serving = 1"
    terms = row.external_id, row.source, row.benchmark, row.title, row.provisional
    return view.ingests(f"{same} AND +provisional != ?", terms)


def same_figures_elsewhere(view: View, row: Ingest) -> list[Ingest]:
    """Other sources' ingests in the same group with exactly the same figures, in log order."""
    where = "grp = ? AND serving = ? AND +value = ? AND +metrics IS ? AND +source != ?"
    return view.ingests(where, (row.grp, row.serving, row.value, row.metrics, row.source))


def similar_ingests(view: View, row: Ingest) -> list[Ingest]:
    """Ingests that may be other states of the same result, in log order."""
    if row.external_id is None:
        return view.ingests(
            "grp = ? AND serving = ? AND observed = ?", (row.grp, row.serving, row.observed)
        )
    return view.ingests("external_id = ? AND workload = ?", (row.external_id, row.workload))


def ingests_placed(
    view: View, source: str, external_id: str, workload: str, protocol: str
) -> list[Ingest]:
    where = "external_id = ? AND workload = ? AND +protocol = ? AND +source = ?"
    return view.ingests(where, (external_id, workload, protocol, source))


def ingests_in_any_group(view: View, row: Ingest) -> list[Ingest]:
    """Like `similar_ingests`, for a result whose states may have different workloads."""
    if row.external_id is not None:
        return view.ingests("external_id = ?", (row.external_id,))
    second = INGEST_SECOND.replace("observed", "?")
    where = f"{INGEST_SECOND} = {second} AND value IS ? AND +observed = ?"
    return view.ingests(where, (row.observed, row.value, row.observed))


def stated_supersessions(view: View) -> list[tuple[str, str, str]]:
    """Each source that said that one run supersedes another, with the old run and the new."""
    rows = view.ingests("supersedes IS NOT NULL AND supersedes > ''", ())
    return [(row.source, row.supersedes, row.run) for row in rows if row.supersedes]


def has_runs_from(view: View, file: str) -> bool:
    """No index holds the file, so the ingests are searched only for one that was captured."""
    if not view.events(file):
        return False
    sql = f"SELECT 1 FROM ingests WHERE file = ? AND +entry < ? AND NOT +entry {AMONG} LIMIT 1"
    return bool(view.query(sql, (file, view.size, json_list(view.void_entries))))
