"""A C2SP tlog-policy: the logs and witnesses that a reader knows, and how many must cosign."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ledger.base.errors import BadInput
from ledger.signing.cosignature import Cosigner
from ledger.signing.note import Verifier

_SIGSUM_KEY = re.compile("[0-9a-fA-F]{64}")
_SHAPES = {
    "log": "log VKEY [URL]",
    "witness": "witness NAME VKEY [URL]",
    "group": "group NAME COUNT|any|all MEMBER...",
    "quorum": "quorum NAME|none",
}


class ListedWitness(NamedTuple):
    name: str  # in this policy; its key has a name of its own
    cosigner: Cosigner
    url: str | None


class WitnessGroup(NamedTuple):
    needed: int
    members: tuple["WitnessGroup | ListedWitness", ...]


class WitnessPolicy(NamedTuple):
    logs: tuple[Verifier, ...]
    witnesses: tuple[ListedWitness, ...]
    quorum: WitnessGroup | ListedWitness | None  # None asks for no cosignature

    def met_by(self, times: Mapping[Cosigner, int]) -> int | None:
        """The earliest time by which cosignatures made at these times meet the quorum, if they do.

        For three of four witnesses, it is the third smallest time.
        """
        return _time_met(self.quorum, times, latest=False) if self.quorum else None

    def met_since(self, times: Mapping[Cosigner, int]) -> int | None:
        """The latest time since which they meet it. For three of four, the third largest."""
        return _time_met(self.quorum, times, latest=True) if self.quorum else None

    @classmethod
    def parse(cls, text: str, source: str = "the policy") -> "WitnessPolicy":
        """Raises BadInput, which names the source, the line and the cause."""
        reader = _PolicyReader()
        lines = text.removesuffix("\n").split("\n")
        for number, line in enumerate(lines, 1):
            try:
                reader.take(line.removesuffix("\r"))
            except BadInput as error:
                raise BadInput(f"{source}, line {number}: {error}") from None
        try:
            return reader.policy()
        except BadInput as error:
            raise BadInput(f"{source}, line {len(lines)}: {error}") from None


def _time_met(
    who: WitnessGroup | ListedWitness, times: Mapping[Cosigner, int], *, latest: bool
) -> int | None:
    """Groups may nest deeper than Python recurses, so they are listed and then judged in reverse.

    They are told apart by identity, since hashing a group would recurse too.
    """
    outermost_first = [who]
    for each in outermost_first:
        if isinstance(each, WitnessGroup):
            outermost_first.extend(each.members)
    time_of: dict[int, int | None] = {}
    for each in reversed(outermost_first):
        if isinstance(each, ListedWitness):
            time_of[id(each)] = times.get(each.cosigner)
        else:
            found = (time_of[id(member)] for member in each.members)
            met = sorted((time for time in found if time is not None), reverse=latest)
            time_of[id(each)] = met[each.needed - 1] if len(met) >= each.needed else None
    return time_of[id(who)]


class _PolicyReader:
    def __init__(self) -> None:
        self._logs: list[Verifier] = []
        self._witnesses: list[ListedWitness] = []
        self._named: dict[str, WitnessGroup | ListedWitness] = {}
        self._members: set[str] = set()
        self._quorums: list[WitnessGroup | ListedWitness | None] = []

    def policy(self) -> WitnessPolicy:
        if not self._quorums:
            raise BadInput("the file ends with no `quorum` line to say who must cosign")
        return WitnessPolicy(tuple(self._logs), tuple(self._witnesses), self._quorums[0])

    def take(self, line: str) -> None:
        if control := re.search(r"[\x00-\x08\x0b-\x1f\x7f]", line):
            raise BadInput(f"it holds the control character U+{ord(control[0]):04X}")
        match re.findall(r"[^ \t]+", line):
            case []:
                pass
            case [first, *_] if first.startswith("#"):
                pass
            case ["log", key, *_] | ["witness", _, key, *_] if _SIGSUM_KEY.fullmatch(key):
                raise BadInput(
                    "this is a key in hex, as Sigsum's policy files have. "
                    "A C2SP policy needs a vkey, NAME+ID+KEY; ask the key's operator for it"
                )
            case ["witness", vkey, *url] if vkey.count("+") >= 2 and "://" in "".join(url):
                raise BadInput(f"the witness's name is missing; expected `{_SHAPES['witness']}`")
            case ["log", vkey] | ["log", vkey, _]:
                self._add_log(Verifier.parse(vkey))
            case ["witness", name, vkey, *url] if len(url) <= 1:
                self._add_witness(
                    ListedWitness(name, Cosigner.parse(vkey), url[0] if url else None)
                )
            case ["group", name, count, *members] if members and not self._has_comment(members):
                group = WitnessGroup(
                    _needed(count, len(members)), tuple(map(self._member, members))
                )
                self._define(name, group)
            case ["quorum", name]:
                if self._quorums:
                    raise BadInput("there can be only one `quorum` line")
                self._quorums.append(None if name == "none" else self._defined(name))
            case [keyword, *_] if keyword in _SHAPES:
                raise BadInput(f"expected `{_SHAPES[keyword]}`, with any comment on its own line")
            case [keyword, *_]:
                raise BadInput(f"{keyword[:40]!r} is not one of {', '.join(_SHAPES)}")

    def _has_comment(self, members: list[str]) -> bool:
        return any(name.startswith("#") and name not in self._named for name in members)

    def _add_log(self, log: Verifier) -> None:
        if any(log.key == other.key for other in self._logs):
            raise BadInput("an earlier log has the same public key")
        self._logs.append(log)

    def _add_witness(self, witness: ListedWitness) -> None:
        """A cosignature does not sign its witness's name, so one key must never count twice."""
        for other in self._witnesses:
            if other.cosigner.key == witness.cosigner.key:
                raise BadInput(f"the witness {other.name} has the same public key")
        self._define(witness.name, witness)
        self._witnesses.append(witness)

    def _define(self, name: str, who: WitnessGroup | ListedWitness) -> None:
        if name == "none":
            raise BadInput("the name `none` is kept for `quorum none`")
        if name in self._named:
            raise BadInput(f"an earlier witness or group is called {name}")
        self._named[name] = who

    def _defined(self, name: str) -> WitnessGroup | ListedWitness:
        if name not in self._named:
            hint = "; to ask for a number of witnesses, define a `group`" * name.isdecimal()
            raise BadInput(f"no earlier line defines a witness or group called {name}{hint}")
        return self._named[name]

    def _member(self, name: str) -> WitnessGroup | ListedWitness:
        if name in self._members:
            raise BadInput(f"{name} is a member already, and would count twice")
        self._members.add(name)
        return self._defined(name)


def _needed(count: str, members: int) -> int:
    allowed = {"any": 1, "all": members} | {str(n): n for n in range(1, members + 1)}
    if count not in allowed:
        raise BadInput(f"a group's count is any, all, or from 1 to its {members} members")
    return allowed[count]
