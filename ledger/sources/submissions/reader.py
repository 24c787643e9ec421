"""Reading a submission: the files inside it, with the ordinary readers, as its author declared."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from ledger.base import limits
from ledger.base.canonical import digest_bytes
from ledger.base.errors import BadInput
from ledger.events import submission
from ledger.events.submission import PARSER_PREFIX, PAYLOAD_TYPE, VerifiedSubmission
from ledger.signing.public import fingerprint
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Located, Notice, Register, Result, Skipped, Submitted
from ledger.sources.large import whole
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from ledger.sources.reading import Reading
from ledger.sources.recorded import members_of
from ledger.sources.submissions import own, unpacking

ReadFile = Callable[[Input, Declared, Library, Problems], Iterable[Located]]


def is_submission(reading: Reading) -> bool:
    if reading.file.head.lstrip().startswith("["):  # a large array streams, and is never sampled
        return False
    values = (value for value in reading.outlines if isinstance(value, dict))
    return any(value.get("payloadType") == PAYLOAD_TYPE for value in values)


def read(reading: Reading, read_file: ReadFile) -> Iterator[Located]:
    """The results come last, since any file inside may hold the manifests that they need."""
    if len(reading.sample) != 1:
        raise BadInput("a submission must be alone in its file")
    signed = submission.verified(whole(reading.sample[0][1]))
    author = signed.authorship
    yield "", Notice(f"submitted by {fingerprint(author.key)}, as the source {author.source}")
    if given := members_of(reading.declared).keys() - {"format", "encoding"}:
        names = ", ".join(sorted(given)).replace("_", " ")
        yield "", Notice(f"it is read as its author signed it, without your {names}")
    results: list[tuple[str, Result]] = []
    manifests: list[Register] = []
    for place, found in _items_inside(signed, read_file):
        if isinstance(item := own.permitted(found), Result):
            results.append((place, item))
        elif isinstance(item, Register):
            manifests.append(item)
        else:
            yield place, item
        if len(results) > limits.SUBMITTED_RUNS or len(manifests) > limits.SUBMITTED_MANIFESTS:
            raise BadInput("the submission holds more runs or manifests than the limit; split it")
    yield from _as_submitted(signed, reading.file.name, results, own.by_digest(manifests))


def _items_inside(signed: VerifiedSubmission, read_file: ReadFile) -> Iterator[Located]:
    with closing(unpacking.readings(signed.payload)) as readings:
        for name, inner in readings:
            try:
                inner.file.read_as(inner.declared.encoding)
                if is_submission(inner):
                    raise BadInput("a submission cannot hold another submission")
                items = read_file(inner.file, inner.declared, inner.library, inner.problems)
                for place, item in items:
                    yield ", ".join(filter(None, (name, place))), item
            except BadInput as error:
                raise BadInput(f"{name}: {error}") from None


def _as_submitted(
    signed: VerifiedSubmission,
    name: str,
    results: list[tuple[str, Result]],
    offered: dict[str, Register],
) -> Iterator[Located]:
    """A manifest is registered only as a part of a run, so one that no run needs is left out."""
    author = signed.authorship
    found = {result.manifest.digest for _, result in results}
    blob = digest_bytes(signed.file), len(signed.file)
    submitted = Submitted(author, name, signed.file, blob, frozenset(found ^ author.runs))
    if not results:
        raise BadInput("the submission's files give no run")
    unneeded = set(offered)
    for place, given in results:
        yield from ((place, notice) for notice in own.notices(given))
        result = own.as_own(given, author.source)
        parts = own.by_digest(result.parts)
        result.parts = own.needed_by(result.manifest.spec, ChainMap(parts, offered))
        unneeded -= {part.manifest.digest for part in result.parts}
        result.parser = PARSER_PREFIX + result.parser
        result.submitted = submitted
        yield place, result
    for _ in unneeded:
        yield "", Skipped("manifests that no submitted run needs")
