"""Words that are ids: of a run, group, manifest, file, key, submission or entry."""

import re
from contextlib import suppress

from ledger.base.errors import BadInput
from projections.model.view import View
from projections.queries.lookup import digest_range, files_between, find_group, find_key
from projections.queries.searching.term import Criterion, column_among, column_between, either

_SHORTEST = 8  # characters; a shorter word would be the start of some digest by chance
_ENTRY = re.compile(r"(?:#|entry[ :#]+)([0-9]{1,15})", re.IGNORECASE)
_CATALOG_ID = re.compile(r"[0-9a-f]{8}[0-9a-f-]*")
_DIGEST_COLUMNS = ("run", "grp", "workload", "implementation", "environment", "model", "code")


def may_be_a_digest(word: str) -> bool:
    return len(word) >= _SHORTEST and bool(digest_range(word))


def entry_named(view: View, word: str) -> Criterion | None:
    """`entry 12` or `#12`: the run that it ingested or is about, or the runs of its manifest."""
    if not (match := _ENTRY.fullmatch(word)):
        return None
    sql = (
        "SELECT run FROM ingests WHERE entry = ?1 UNION ALL "
        "SELECT digest FROM manifests WHERE entry = ?1 UNION ALL "
        "SELECT subject FROM entries WHERE entry = ?1 AND subject IS NOT NULL"
    )
    entry = int(match[1])
    subjects = view.query(sql, (entry,)) if entry < view.size else []
    span = digest_range(subjects[0][0]) if subjects else None
    return (span and _digests(view, span)) or column_among("run", set())


def submission_named(view: View, word: str) -> Criterion | None:
    """A source and its id, such as `sol-execbench:submission/21578`. The id alone is a name."""
    source, _, external_id = word.partition(":")
    if not has_ingest(view, "external_id = ? AND source = ?", external_id, source):
        return None
    return Criterion(
        holds=lambda row: (row.source, row.external_id) == (source, external_id),
        find=lambda finder: finder.ingests("external_id = ?", external_id),
    )


def id_named(view: View, word: str) -> Criterion | None:
    """The start of a digest or of a KernelIndex id."""
    if len(word) < _SHORTEST:
        return None
    span = digest_range(word)
    found = [span and _digests(view, span), _catalog_id(view, word.lower())]
    return either(*filter(None, found)) if any(found) else None


def key_named(view: View, word: str) -> Criterion | None:
    """A fingerprint: the runs that its key ingested, or signed a rerun, remark or correction of."""
    if not word.startswith("SHA256:"):
        return None
    try:
        key = find_key(view, word.rstrip("…"))
    except BadInput:
        return None
    sql = "SELECT subject FROM entries WHERE subject IS NOT NULL AND signer = ? AND +entry < ?"
    spoken_of = {subject for (subject,) in view.query(sql, (key, view.size))}
    return either(column_among("signer", {key}, scans=True), column_among("run", spoken_of))


def comparison_key_named(view: View, word: str) -> Criterion | None:
    """Ask this last. No row holds a comparison key, so one is computed for every group."""
    if may_be_a_digest(word):
        with suppress(BadInput):
            return column_among("grp", {find_group(view, word)})
    return None


def _digests(view: View, span: tuple[str, str]) -> Criterion | None:
    criteria = [
        column_between(column, span)
        for column in _DIGEST_COLUMNS
        if has_ingest(view, f"{column} BETWEEN ? AND ?", *span)
    ]
    for manifest in view.registrations("digest BETWEEN ? AND ?", span):
        if manifest.kind == "BenchmarkProtocol":
            criteria.append(column_among("protocol", {manifest.digest}, scans=True))
        elif manifest.kind == "OperationSpec":
            workloads = view.registrations("operation = ?", (manifest.digest,))
            criteria.append(column_among("workload", {each.digest for each in workloads}))
    if with_code := view.registrations("code BETWEEN ? AND ?", span):
        criteria.append(column_among("implementation", {each.digest for each in with_code}))
    if files := files_between(view, span):
        criteria.append(column_among("file", files, scans=True))
    return either(*criteria) if criteria else None


def _catalog_id(view: View, word: str) -> Criterion | None:
    span = word, word + "~"
    if _CATALOG_ID.fullmatch(word) and has_ingest(view, "catalog_id BETWEEN ? AND ?", *span):
        return column_between("catalog_id", span)
    return None


def has_ingest(view: View, where: str, *parameters: str) -> bool:
    sql = f"SELECT 1 FROM ingests WHERE {where} AND +entry < ? LIMIT 1"
    return bool(view.query(sql, (*parameters, view.size)))
