"""What witnesses said, in words."""

from ledger.base import durations
from ledger.present.words import count
from projections.answers import Witnessed
from projections.queries import witnessed as sentences

moment = sentences.moment


def existed_by(said: Witnessed | None) -> str:
    if said is None:
        return "not witnessed yet, so its time is only the host's word"
    return sentences.existed_by(said)


def extent(said: Witnessed, size: int) -> str:
    """How much of a log of that size is witnessed."""
    if said.size >= size:
        return f"all {count(size, 'entry')}" if size > 1 else "its one entry"
    return f"the first {said.size:,} of {count(size, 'entry')}"


def facts(said: Witnessed | None, size: int) -> list[tuple[str, str]]:
    """How much of a log of that size is witnessed, when, by whom, and what is left."""
    if said is None:
        return [("witnessed", "nothing yet, so every entry is only the host's word")]
    return [*_who_and_when(said, extent(said, size)), *([_rest(said)] if said.size < size else [])]


def proof_facts(last: Witnessed | None, first: Witnessed | None) -> list[tuple[str, str]]:
    """The same for a proof or snapshot, whose reader does not know how large the log is by now."""
    if not last:
        return []
    part = f"the first {count(last.size, 'entry')}, and this is among them"
    return [("existed by", existed_by(first)), _who_and_when(last, part)[0], _rest(last)]


def _who_and_when(said: Witnessed, part: str) -> list[tuple[str, str]]:
    ago = f"{durations.roughly(age)} ago" if (age := sentences.age(said)) else "just now"
    return [
        ("witnessed", f"{part}; last {ago}, at {moment(said)}"),
        ("by", f"{sentences.names(said.cosignatures)} ({sentences.whose_choice(said)})"),
    ]


def _rest(said: Witnessed) -> tuple[str, str]:
    doubt = "others may be shown different ones"
    return "the rest", f"entries from {said.size} on are only the host's word, and {doubt}"
