"""Why a page has no answer, in a visitor's words, and links to the nearest views that have one."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ledger.base import limits, times
from ledger.base.canonical import short
from ledger.base.errors import BadInput, NotFound
from ledger.present import words
from ledger.server.host import Visit
from ledger.server.links import with_query
from ledger.server.paging import FIRST_PAGE
from ledger.server.params import POINT
from ledger.server.sections import SECTIONS
from projections.model.group import Group
from projections.model.misses import Ambiguous, AmbiguousGroup, BeforeFirstEntry, Missing, NoSuchRun
from projections.model.view import View
from projections.queries.lookup import find_group, find_run
from projections.tables.columns import Ingest

# What the forms call the parameters whose names are not plain words.
_LABELS = {
    "q": "Search words",
    "as_of": "View as of",
    "observed_before": "Measured before",
    "trust": "Trust file",
    "by": "Order",
    "level": "Evidence",
    "status": "State",
    "min_level": "Evidence",
    "axis": "Sizes",
    "license": "Licence",
    **dict.fromkeys(FIRST_PAGE, "Place in the list"),
}
# Where to go when a page's name was cut off its address: the words, the path and the parameters.
_LISTINGS: dict[str, tuple[str, str, dict[str, str]]] = {
    "/runs": ("Browse all runs", "/", {"kind": "any"}),
    "/groups": ("Browse the groups and their records", "/records", {}),
    "/operations": ("Browse the operations and their fastest kernels", "/best", {}),
    "/gpus": ("Browse the GPUs on the home page", "/", {}),
    "/entrants": ("Browse the entrants in the standings", "/standings", {}),
}

Point = dict[str, str | None]
"""The parameters that every link keeps."""


class Offer(NamedTuple):
    text: str
    url: str


class DeadEnd(NamedTuple):
    heading: str  # for a page that has no form of its own to keep
    message: str
    offers: list[Offer]


def explain(request: Request, read: Visit, error: Exception, unusable: list[str]) -> DeadEnd:
    """`read` leaves out the `unusable` parameters."""
    point = {name: request.query_params.get(name) for name in POINT if name not in unusable}
    match error:
        case BeforeFirstEntry():
            return _before_first_entry(request, error)
        case Missing():
            return _missing(request, read, error, point)
        case Ambiguous():
            return _ambiguous(request, read.view(), error)
        case HTTPException():
            return _unknown_address(request, point)
        case RequestValidationError():
            first = error.errors()[0]
            place, parameter = first["loc"][:2]
            if place == "path":
                return _unknown_address(request, point)
            message = f"{parameter}: {first['msg'].replace('Input', 'it')}"
        case BadInput():
            message = error.without_command_advice
        case _:
            message = str(error)
    at_fault = unusable or _named_in(message, request)
    offers = [*_respelled(request, at_fault, message), *_without(request, at_fault)]
    if not at_fault and (name := request.path_params.get("name")):
        offers.append(_search_for(name, point))
    return DeadEnd(
        "Nothing was found" if isinstance(error, NotFound) else "That could not be read",
        _sentence(message, at_fault),
        offers,
    )


def _before_first_entry(request: Request, error: BeforeFirstEntry) -> DeadEnd:
    began = words.moment(times.iso(error.first_recorded))
    return DeadEnd(
        "Before the ledger began",
        f"The ledger had recorded nothing by {error.asked}: its first entry is from {began} UTC. "
        "It may hold results that were measured earlier.",
        [
            Offer(
                f"Show what was measured before {error.asked}",
                _changed(request, as_of=None, observed_before=error.asked),
            ),
            Offer("See the first entry", "/log/0"),
            Offer("Go to the present", _changed(request, as_of=None)),
        ],
    )


def _missing(request: Request, read: Visit, error: Missing, point: Point) -> DeadEnd:
    noun = "run" if isinstance(error, NoSuchRun) else "group"
    view = read.view()
    ingests = _ingests_named(read.host.latest(), error)
    if not ingests:
        search = _search_for(error.name, point)
        return DeadEnd(f"No such {noun}", f"No {noun} has the id “{error.name}”.", [search])

    shown = short(ingests[0].run if noun == "run" else ingests[0].grp)
    subject = f"Run {shown}" if noun == "run" else f"The first run of group {shown}"
    present = Offer("See it in the present", _changed(request, as_of=None, observed_before=None))
    recorded = [row for row in ingests if row.entry < view.size]
    if recorded:  # so it is the cut-off that hides it
        observed = min(row.observed for row in recorded)
        day_after = times.iso(observed + times.DAY)[:10]
        message = (
            f"{subject} was measured on {times.iso(observed)[:10]}, "
            f"and you asked for what was measured before {read.observed_before}."
        )
        first = Offer(
            f"Show what was measured before {day_after}",
            _changed(request, observed_before=day_after),
        )
        return DeadEnd("Not measured yet", message, [present, first])

    size = ingests[0].entry + 1
    keeps_cut_off = ingests[0].observed < view.observed_limit
    message = f"{subject} was recorded at tree size {size}, and you are at tree size {view.size}."
    first = Offer(
        f"See it when it was recorded, at tree size {size}",
        _changed(
            request,
            as_of=str(size),
            observed_before=read.observed_before if keeps_cut_off else None,
        ),
    )
    return DeadEnd("Not recorded yet", message, [present, first])


def _ingests_named(present: View, error: Missing) -> list[Ingest]:
    """The ingests of the run or group that was asked for, if the present has just one such."""
    try:
        if isinstance(error, NoSuchRun):
            return present.ingests_of(find_run(present, error.name).digest)
        return present.ingests_in(find_group(present, error.name))
    except BadInput:
        return []


def _unknown_address(request: Request, point: Point) -> DeadEnd:
    path = request.scope["path"]
    offers = [
        Offer(f"Go to {SECTIONS[section]}", with_query(section, point))
        for section in get_close_matches(path.lower(), SECTIONS, n=1, cutoff=0.7)
    ]
    if listing := _LISTINGS.get(path.rstrip("/")):
        text, section, parameters = listing
        offers = [Offer(text, with_query(section, parameters | point))]
    elif last := path.rstrip("/").rpartition("/")[2][:100]:
        offers.append(_search_for(last, point))
    offers.append(Offer("Go to the home page", with_query("/", point)))
    return DeadEnd("No such page", "The site has no page at this address.", offers)


def _search_for(text: str, point: Point) -> Offer:
    return Offer(f"Search for “{text}”", with_query("/", {"q": text, **point}))


def _ambiguous(request: Request, view: View, error: Ambiguous) -> DeadEnd:
    candidates = error.candidates
    if isinstance(error, AmbiguousGroup):
        candidates = {
            group: f"{words.problem(Group(view, group).sample())} ({shown})"
            for group, shown in candidates.items()
        }
    offers = [
        Offer(description, _renamed(request, error.name, name))
        for name, description in candidates.items()
    ]
    return DeadEnd("Which one?", f"“{error.name}” fits more than one. Choose among these.", offers)


def _named_in(message: str, request: Request) -> list[str]:
    """The parameters that a message is about. It starts with their name, or quotes their value."""
    return [
        name
        for name, value in request.query_params.items()
        if value and (message.startswith(f"{name}: ") or repr(value.strip()) in message)
    ]


def _sentence(message: str, at_fault: list[str]) -> str:
    """The message, led by the label of the field that it is about."""
    message = message[: limits.LONGEST_ERROR].replace("input should be", "it must be")
    if at_fault:
        message = f"{_label(at_fault[0])}: {message.removeprefix(f'{at_fault[0]}: ')}"
    return f"{message[:1].upper()}{message[1:].removesuffix('.')}."


def _respelled(request: Request, at_fault: list[str], message: str) -> Iterator[Offer]:
    """Where the message lists the values that are allowed, the one that is nearest."""
    listed = re.search(r"(?:should be|they have:|one of:?) (.*?)(?:, found |$)", message)
    allowed = set(re.findall(r"\w+", listed[1])) - {"or"} if listed else set()
    for name in at_fault:
        typed = request.query_params[name]
        for near in get_close_matches(typed.lower(), allowed, n=1, cutoff=0.75):
            if near != typed:
                yield Offer(f"Use “{words.spaced(near)}”", _changed(request, **{name: near}))


def _without(request: Request, at_fault: list[str]) -> Iterator[Offer]:
    if at_fault:
        labels = " and ".join(f"“{_label(name)}”" for name in at_fault)
        yield Offer(
            f"Show this page without {labels}", _changed(request, **dict.fromkeys(at_fault))
        )
    elif asked := [name for name in request.query_params if name not in POINT]:
        yield Offer("Start this page again", _changed(request, **dict.fromkeys(asked)))
    elif request.query_params.get("as_of") or request.query_params.get("observed_before"):
        yield Offer("Try it in the present", _changed(request, as_of=None, observed_before=None))


def _label(name: str) -> str:
    return _LABELS.get(name) or words.spaced(name).capitalize()


def _changed(request: Request, /, **changes: str | None) -> str:
    """This page, from the start of its list, with some parameters set or left out."""
    kept: dict[str, object] = {
        name: request.query_params.getlist(name)
        for name in request.query_params
        if name not in FIRST_PAGE and request.query_params[name]
    }
    path = "/" + request.scope["path"].lstrip("/")  # two slashes would name another host
    return with_query(quote(path, safe="/:"), kept | changes)


def _renamed(request: Request, old: str, new: str) -> str:
    """This page, with another name in the place of one in its path or its parameters."""
    section, _, rest = request.scope["path"].removeprefix("/").partition("/")
    if rest.startswith(old):
        path = f"/{section}/{new}{rest.removeprefix(old)}"
        return with_query(quote(path, safe="/:"), dict(request.query_params))

    def renamed(value: str) -> str:
        names = [value] if value.strip() == old else value.split()
        return " ".join(new if name.strip() == old else name for name in names)

    query = [
        (name, value if name in POINT else renamed(value))
        for name, value in request.query_params.multi_items()
    ]
    return f"?{urlencode(query)}"
