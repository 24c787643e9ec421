"""What a reader yields, and what it is given."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ledger.base.canonical import Json
from ledger.manifests.identity import Manifest

if TYPE_CHECKING:
    from ledger.events.submission import Authorship


class File(NamedTuple):
    name: str
    kind: Literal["log", "definition", "solution", "workload", "samples"]
    data: bytes


class Register(NamedTuple):
    manifest: Manifest
    names: tuple[str, ...] = ()


class Submitted(NamedTuple):
    """The submission that a run came in."""

    author: "Authorship"
    name: str
    stored: bytes  # what the ledger keeps, and its ingests cite, however the file was spelled
    blob: tuple[str, int]  # the digest and size of that
    odd_runs: frozenset[str]  # those that were signed for and not found, or the reverse


class Placing(NamedTuple):
    """Where a row's run lies in a ledger, whatever date it was given."""

    external_id: str
    workload: str
    protocol: str


@dataclass(slots=True)
class Result:
    """One run, with the manifests and files that came with it."""

    manifest: Manifest
    parser: str  # its name and version; the version changes whenever the manifests would
    parts: list[Register] = field(default_factory=list)
    source: str | None = None
    external_id: str | None = None
    project: str | None = None
    solution: str | None = None
    provisional: bool = False
    stated: Json | None = None
    disqualified: str | None = None  # the source's reason
    only_to_correct: str | None = None  # why it is skipped, unless the ledger has this result
    retracted: str | None = None  # why another ledger retracted it; holds only where it is new
    supersedes: str | None = None
    files: list[File] = field(default_factory=list)
    former: "Result | None" = None  # the same row as an earlier release read it, if that differs
    corrects_former: bool = False  # whether that reading was wrong, so that this supersedes it
    maybe_once: str | None = None  # a run that an earlier release may have made of the same row
    # The same row as it reads in a ledger that knows less of its problem, for an audit.
    with_less_known: "Callable[[], Iterable[Result]] | None" = None
    # The runs that the same row gave with fewer declarations. This one supersedes them.
    replaces: tuple[Placing, ...] = ()
    computed: bool = False  # from other rows, and only where the ledger holds their problem
    declared: bytes = b"{}"  # how its file was read; `formats.read` fills it in
    overruled: str | None = None  # how a declaration took the place of what its row says
    submitted: Submitted | None = None


class Described(NamedTuple):
    """A source's name, licence and credit."""

    body: Json


class Bound(NamedTuple):
    body: Json


class Board(NamedTuple):
    """The complete list of a group's results, as a source shows it now."""

    source: str
    group: str
    external_ids: frozenset[str]


class Signed(NamedTuple):
    """An event that someone else signed."""

    document: Json


class Skipped(NamedTuple):
    """A row that is not a result. Rows are counted by their reason."""

    reason: str
    former: Result | None = None  # the run that an earlier release took it for


class Notice(NamedTuple):
    """Something that the user should know about results that were taken."""

    text: str


class Invalid(NamedTuple):
    cause: str


Item = Result | Register | Described | Bound | Board | Signed | Skipped | Notice | Invalid
Located = tuple[str, Item]
"""An item, and its place in the file: `line 12`."""


@dataclass(frozen=True)
class Declared:
    """What results files leave out, for whoever imports them to say.

    Args:
        source: The source's short name, such as `our-lab`.
        timezone: The zone of times that have none, such as `Europe/Berlin`. The default is UTC.
        harness: The harness that wrote the traces, if they do not show it.
        harness_version: Its version, which traces do not record.
        clocks: Whether the GPU's clocks were locked.
        gpu: The GPU's real name, if the files give none or a vague one.
        mapping: What a table's columns mean: the contents of a mapping file, as a dict.
        format: The name of the reader to use, such as `trace` or `table`, in place of detection.
        encoding: The files' text encoding, such as `cp1251`, in place of detection.
    """

    source: str | None = None
    timezone: str | None = None
    harness: Literal["sol-execbench", "flashinfer-bench"] | None = None
    harness_version: str | None = None
    clocks: Literal["locked", "unlocked"] | None = None
    gpu: str | None = None
    mapping: Mapping[str, Any] | None = None
    format: str | None = None  # the name of a reader, in place of detection
    encoding: str | None = None
