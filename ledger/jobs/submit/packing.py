"""What goes into a submission: each file that gives something, and all that reading it needs."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from ledger.base import limits
from ledger.base.canonical import Json, digest_bytes, present
from ledger.base.errors import BadInput
from ledger.base.strict import b64, load_json
from ledger.reports import PackedFile
from ledger.signing.key_text import holds_private_key
from ledger.sources import formats
from ledger.sources.compressed import decompressed, too_large
from ledger.sources.dates import zone_of
from ledger.sources.definitions import is_definition, is_solution
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, File, Invalid, Register, Result
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from ledger.sources.recorded import record_of
from ledger.sources.submissions import own
from ledger.sources.submissions.unpacking import UnpackingLimit
from projections.model.view import View
from projections.queries.results import problem_manifests, submission_titles

_FAULTS_SHOWN = 5
_HOME_FOLDER = re.compile(r"(?<![\w.])(?:/home/|/Users/|[A-Z]:\\+Users\\+)[\w.-]+|(?<![\w.])/root/")


class SubmitRequest(NamedTuple):
    files: Sequence[Input]
    declared: Declared
    library: Library
    skip_invalid: bool


@dataclass
class _Contents:
    """What one file gave."""

    runs: dict[str, None] = field(default_factory=dict)
    companions: dict[File, None] = field(default_factory=dict)
    titles: set[str] = field(default_factory=set)  # of the manifests that it gave
    named: set[str] = field(default_factory=set)  # the digests that those and its runs name
    faults: list[str] = field(default_factory=list)

    def note(self, item: Register) -> None:
        self.titles.add(item.manifest.title)
        self.named.update([item.manifest.digest, *own.digests_in(item.manifest.spec)])

    def note_run(self, result: Result) -> None:
        self.runs[result.manifest.digest] = None
        self.named.update(own.digests_in(result.manifest.spec))
        self.companions |= dict.fromkeys(result.files)
        for part in result.parts:
            self.note(part)


class Packer:
    def __init__(self, request: SubmitRequest, view: View | None) -> None:
        self._request = request
        held = problem_manifests(view) if view else ()
        self._held = own.by_digest(Register(*each) for each in held)
        self._held_titles = list(submission_titles(view)) if view else []
        self._contents: dict[str, str] = {}
        self._names: set[str] = set()
        self.packed: list[PackedFile] = []
        self.notices: list[str] = []

    def members(self) -> Json:
        """The payload's members that follow from the files."""
        declared = self._request.declared
        zone_of(declared.timezone)  # its `source` is only a label, which the payload checks
        found = self._read_all()
        runs = {run: None for each in found.values() for run in each.runs}
        if not runs:
            raise BadInput("\n".join(["there is no run here to submit", *self.notices[:5]]))
        allowance, files = UnpackingLimit(), []
        for file, contents in found.items():
            if contents.runs or contents.titles:
                allowance.spend_on(file.stored)
                files.append(self._pack(file, contents.companions))
        named = {digest for each in found.values() for digest in each.named}
        titles = {title for each in found.values() for title in each.titles}
        return present(
            label=declared.source,
            declared=json.loads(record_of(declared)),
            problems=[
                {"manifest": each.manifest.document, "names": list(each.names)}
                for each in self._problems_of(named)
            ],
            implementations=[title for title in self._held_titles if title in titles],
            files=files,
            runs=list(runs),
            contents=self._contents,
        )

    def _problems_of(self, named: set[str]) -> Iterator[Register]:
        """The ledger's that are named, with their operations and all those operations' suites."""
        held = [self._held[digest].manifest for digest in named & self._held.keys()]
        digests = named | {digest for each in held for digest in own.digests_in(each.spec)}
        for digest, item in self._held.items():
            if {digest, item.manifest.spec.get("operationSpecDigest")} & digests:
                yield item

    def _read_all(self) -> dict[Input, _Contents]:
        problems = Problems(self._held.values(), self._held_titles)
        found, runs = {}, 0
        for file in sorted(self._request.files, key=formats.comes_late):
            found[file] = self._read(file, problems, limits.SUBMITTED_RUNS - runs)
            runs += len(found[file].runs)
        faults = [fault for contents in found.values() for fault in contents.faults]
        if faults and not self._request.skip_invalid:
            more = ["and more"] if len(faults) > _FAULTS_SHOWN else []
            hint = "; --skip-invalid signs for the good rows" if runs else ""
            lines = [*faults[:_FAULTS_SHOWN], *more, f"Nothing was signed{hint}."]
            raise BadInput("\n".join(lines))
        self.notices += [f"left out: {fault}" for fault in faults]
        return found

    def _read(self, file: Input, problems: Problems, most_runs: int) -> _Contents:
        contents, request = _Contents(), self._request
        items = formats.read_given(file, request.declared, request.library, problems)
        try:
            for place, item in items:
                if isinstance(item, Invalid):
                    contents.faults.append(": ".join(filter(None, (file.label, place, item.cause))))
                elif isinstance(item, Register):
                    contents.note(item)
                elif isinstance(result := own.permitted(item), Result):
                    if result.submitted:
                        raise BadInput("this is a submission already")
                    contents.note_run(result)
                if len(contents.runs) > most_runs:
                    raise BadInput(f"a submission holds up to {limits.SUBMITTED_RUNS:,} runs")
        except formats.PassedOver as why:
            self.notices.append(f"{file.label}: {why}")
            return _Contents()
        except BadInput as error:
            return _Contents(faults=[f"{file.label}: {error}"])
        return contents

    def _pack(self, file: Input, companions: Iterable[File]) -> Json:
        if file.blob[1] > limits.SUBMISSION:
            raise too_large(file.label, limits.SUBMISSION)
        name = self._unused(plain_name(file.name))
        with decompressed(file.stored) as stream:
            self._look_over(name, stream.read().decode(file.encoding, errors="replace"))
        digest = self._add(name, "results", file.stored.read_bytes())
        return {"name": name, "digest": digest, "companions": list(self._companions(companions))}

    def _companions(self, companions: Iterable[File]) -> Iterator[Json]:
        """A run's other files, such as its log, are inside its results file."""
        for name, kind, data in companions:
            if kind == "samples":
                path = PurePosixPath(name).as_posix()
                yield {"kind": "side", "name": path, "digest": self._add(path, "side", data)}
            elif kind in ("definition", "solution") and _is_from_library(data):
                plain = plain_name(name)
                if digest_bytes(data) not in self._contents:
                    self._look_over(plain, data.decode())
                yield {"kind": kind, "name": plain, "digest": self._add(plain, kind, data)}

    def _add(self, name: str, kind: str, data: bytes) -> str:
        if (digest := digest_bytes(data)) not in self._contents:
            self._contents[digest] = b64(data)
            self.packed.append(PackedFile(name=name, kind=kind, size=len(data)))
        return digest

    def _unused(self, name: str) -> str:
        """Folders are left out of names, so two files may share one."""
        chosen, number = name, 1
        while chosen in self._names:
            number += 1
            chosen = f"{number}/{name}"
        self._names.add(chosen)
        return chosen

    def _look_over(self, name: str, text: str) -> None:
        """A file goes in as it is, since its runs' digests rest on it."""
        if holds_private_key(text):
            raise BadInput(f"{name} holds a private key, and a submission is public")
        if found := _HOME_FOLDER.search(text):
            self.notices.append(f"{name} mentions the folder {found[0]}, which becomes public too")


def plain_name(name: str) -> str:
    """A file's name in characters that are safe everywhere. Its end tells its format."""
    safe = re.sub(r"[^\w.+= -]", "_", name)
    return safe.encode()[-120:].decode(errors="ignore").lstrip(".") or "file"


def _is_from_library(data: bytes) -> bool:
    """A solution may also be bare code, which a row of the results file held."""
    try:
        document = load_json(data)
    except BadInput:
        return False
    return isinstance(document, dict) and (is_definition(document) or is_solution(document))
