"""An item of news as a headline and a few sentences."""

from ledger.base.canonical import short
from ledger.base.units import format_quantity
from ledger.present import words
from projections.answers import News, NewsItem, NewsRun
from projections.queries import level_words

_BECAME = {
    "retracted": "was retracted",
    "reinstated": "was reinstated",
    "superseded": "was superseded",
    "restored": "is no longer superseded",
    "barred": "was barred",
    "unbarred": "is no longer barred",
    "voided": "was voided",
}
_TOPICS = {"firsts": "records of new groups", "levels": "level changes"}


def left_out(news: News) -> str:
    """A sentence that names the topics which the limit cut short."""
    return f"There may be earlier {', '.join(_TOPICS.get(topic, topic) for topic in news.more)}."


def headline(item: NewsItem, reader: str | None = None) -> str:
    """Told from the side of `reader`, an entrant, where a record has two sides."""
    if item.kind == "leader":
        return f"{_record(item.run, item.previous, reader)}: {words.problem(item)}"
    assert item.run
    whose = f"{item.run.entrant}'s run"
    match item.kind:
        case "level":
            level = level_words.qualified(item.after or "", item.tally, item.caveats)
            said = f"{whose} went from {item.before or 'reported'} to {level}"
        case "disputed":
            said = f"{whose} was disputed ({words.spaced(item.before or '')})"
        case "dispute_closed":
            said = f"A dispute of {whose} was {item.after}"
        case _:
            said = f"{whose} {_BECAME[item.kind]}"
    return f"{said}: {words.problem(item)}"


def _record(new: NewsRun | None, old: NewsRun | None, reader: str | None) -> str:
    if not old:
        assert new
        return f"{new.entrant} set the record"
    if not new:
        return f"{old.entrant} lost the record, and nobody holds it"
    if new.entrant == old.entrant:
        return f"{new.entrant} kept the record with another run"
    if reader == old.entrant:
        return f"{old.entrant} lost the record to {new.entrant}"
    return f"{new.entrant} took the record from {old.entrant}"


def quoted(run: NewsRun) -> str:
    """Its value, with all that a reader should know before repeating it."""
    level = run.evidence and level_words.qualified(run.evidence, run.tally, run.caveats)
    fallen = None if run.standing == "standing" else run.standing
    notes = filter(None, (level, fallen, *map(words.spaced, run.flags)))
    value = format_quantity(run.value, run.unit)
    return f"{value} by {run.entrant} (run {short(run.digest)}: {', '.join(notes)})"


def sentences(item: NewsItem) -> list[str]:
    new, old = item.run, item.previous
    said = [f"{'Record' if item.kind == 'leader' else 'Result'}: {quoted(new)}."] if new else []
    if old:
        said.append(f"Before: {quoted(old)}.")
    if new and old and new.value and old.value:
        said.append(f"Change: {words.percent(new.value / old.value - 1)}.")
    if item.kind == "superseded":
        said.append(f"Its successor is run {short(item.after or '')}.")
    if item.note:
        said.append(f"Note by {words.who(item.signer)}: {item.note}")
    return said
