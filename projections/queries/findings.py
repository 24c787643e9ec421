"""Reasons to doubt a ledger's levels and times. Each kind is one finding, however many it names."""

from collections.abc import Iterator

from ledger.events.types import Type
from projections.answers import Finding
from projections.model.view import View

_DAY = 86_400_000  # ms; a time that was read in the wrong zone is out by less


def findings(view: View) -> list[Finding]:
    return [*_measured_in_the_future(view)]


def _measured_in_the_future(view: View) -> Iterator[Finding]:
    sql = """
        SELECT entry FROM ingests JOIN entries USING (entry) WHERE observed > at + ?1 AND entry < ?2
        UNION SELECT entry FROM entries WHERE subject IS NOT NULL AND type = ?3
            AND json_extract(body, '$.observed') > at + ?1 AND +entry < ?2
    """
    if entries := sorted(entry for (entry,) in view.query(sql, (_DAY, view.size, Type.RERUN))):
        text = "measurements are dated more than a day after the log recorded them"
        yield Finding(kind="clock_ahead", entries=entries, text=text)
