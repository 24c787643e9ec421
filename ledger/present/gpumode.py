"""What the labels of a GPU MODE run do not say. They are part of its digest, so they stay."""

from ledger.sources.gpumode import naming
from projections.answers import RunDetail

TIMER = "The timer is labelled wall_clock, but most of GPU MODE's scripts time with GPU events."
PROVISIONAL = "its row came without its code"


def _named(run: RunDetail) -> naming.TitleParts | None:
    return naming.named(run.title, run.manifest["spec"].get("sourceNative", {}).get("benchmark"))


def is_gpumode(run: RunDetail) -> bool:
    return _named(run) is not None


def is_last_case_only(run: RunDetail) -> bool:
    named = _named(run)
    return bool(named and named.case is None and naming.times_last_case_only(named.board))
