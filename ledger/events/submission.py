"""A submission: an author's files, and the runs that they give, signed for one ledger.

It is no event. Its payload type is its own, so neither signature can pass for the other. A
maintainer's ordinary ingests cite it as their file, which is how it fits into format 1.
"""

import re
from hashlib import sha256
from typing import Annotated, Any, Literal, NamedTuple, Self

import orjson
from pydantic import AfterValidator, Field, model_validator

from ledger.base import limits
from ledger.base.canonical import Json, digest_bytes, short
from ledger.base.characters import is_visible
from ledger.base.errors import BadInput
from ledger.base.model import Digest, Slug, Strict, Text200, validated
from ledger.base.strict import b64, load_json, unb64
from ledger.signing import dsse
from ledger.signing.keys import Key
from ledger.signing.public import fingerprint, verifies

PAYLOAD_TYPE = "application/vnd.kernel-ledger.submission+json"
PARSER_PREFIX = "submitted-"  # before the name of the parser that read the file inside
_KEY_DIGITS = 24  # in a source's name: too many for anyone to find another key with the same


def _confined(name: str) -> str:
    """Files are unpacked under these names, which must lead nowhere else on any system."""
    parts = name.split("/")
    is_relative = not {"", ".", ".."} & set(parts) and not re.search(r"\\|^[A-Za-z]:", name)
    if not is_relative or not is_visible(name.replace(" ", "_")) or len(name.encode()) > 200:
        raise ValueError(f"{name[:200]!r} is not a relative path of up to 200 visible bytes")
    return name


Name = Annotated[str, AfterValidator(_confined)]


class Companion(Strict):
    """A file that a results file needs. A side file's name is its path from there."""

    kind: Literal["definition", "solution", "side"]
    name: Name
    digest: Digest


class ResultsFile(Strict):
    name: Name
    digest: Digest
    companions: list[Companion]


class NamedProblem(Strict):
    manifest: dict[str, Any]
    names: list[Text200]


class Payload(Strict):
    """It holds all that reading needs, so its runs do not depend on who reads it, or when."""

    submission: Literal[1]
    ledger: Digest
    signer: str
    label: Annotated[Slug, Field(max_length=60)] | None = None
    declared: dict[str, Any]
    problems: list[NamedProblem]  # what the author's copy of the ledger told the readers
    implementations: list[str]  # likewise: the titles by which they find a row's board
    files: Annotated[list[ResultsFile], Field(min_length=1, max_length=limits.SUBMITTED_FILES)]
    runs: Annotated[list[Digest], Field(min_length=1, max_length=limits.SUBMITTED_RUNS)]
    contents: dict[Digest, str]  # base64, by digest

    @model_validator(mode="after")
    def _holds_just_its_files(self) -> Self:
        named = {file.digest for file in self.files}
        named |= {each.digest for file in self.files for each in file.companions}
        if named != self.contents.keys():
            raise ValueError("`contents` must hold each file that is named, and no other")
        if len({file.name for file in self.files}) < len(self.files):
            raise ValueError("two files have one name")
        return self

    def content(self, digest: str) -> bytes:
        if digest_bytes(data := unb64(self.contents[digest])) != digest:
            raise BadInput(f"the content under {short(digest)} has another digest")
        return data


class Authorship(NamedTuple):
    """Who signed for which runs, and where."""

    key: str
    ledger: str
    source: str  # that the runs are filed under
    runs: frozenset[str]

    def denies(self, ledger_id: str, source: str, run: str) -> str | None:
        """Why an ingest cannot claim this author, if it cannot."""
        if ledger_id != self.ledger:
            return f"it was signed for ledger {short(self.ledger)}; this is {short(ledger_id)}"
        if run not in self.runs:
            return f"its author did not sign for run {short(run)}"
        if source != self.source:
            return f"its runs belong to the source {self.source}"
        return None


class VerifiedSubmission(NamedTuple):
    """One whose signature verifies."""

    payload: Payload
    authorship: Authorship
    file: bytes  # in its one spelling, with nothing that the signature does not cover


def sign(key: Key, members: Json) -> bytes:
    """The file. `members` are the payload's, but for its version and signer."""
    payload = validated(Payload, {"submission": 1, "signer": key.public} | members)
    data = orjson.dumps(payload.wire())  # not sorted, since a mapping's order matters
    return _spelled(key.public, data, key.sign(dsse.signed_bytes(PAYLOAD_TYPE, data)))


def verified(envelope: Any) -> VerifiedSubmission:
    """Raises BadInput that names the cause."""
    kind, data, signatures = dsse.unpack(envelope)
    if kind != PAYLOAD_TYPE:
        raise BadInput(f"this is not a submission: its payload type is {kind[:100]!r}")
    try:
        members = load_json(data)
        signer = members.get("signer") if isinstance(members, dict) else None
        if not isinstance(signer, str):
            raise BadInput("it names no signer")
        message = dsse.signed_bytes(PAYLOAD_TYPE, data)
        signature = next((each for each in signatures if verifies(signer, message, each)), None)
    except BadInput as error:
        raise BadInput(f"the submission was changed or damaged: its payload: {error}") from None
    if signature is None:
        raise BadInput("the submission was changed after it was signed: its signature fails")
    if members.get("submission") != 1:
        raise BadInput("this release does not know the submission's version; upgrade kernel-ledger")
    file = _spelled(signer, data, signature)
    payload = validated(Payload, members)
    source = "-".join(filter(None, ("author", _digits(signer), payload.label)))
    authorship = Authorship(signer, payload.ledger, source, frozenset(payload.runs))
    return VerifiedSubmission(payload, authorship, file)


def kept(file: bytes) -> VerifiedSubmission:
    """The submission in a ledger's blob. Raises BadInput unless it is in its one spelling."""
    if (found := verified(load_json(file))).file != file:
        raise BadInput(
            "the file holds more than its author signed, or was rewritten in another form"
        )
    return found


def _digits(key: str) -> str:
    return sha256(unb64(key)).hexdigest()[:_KEY_DIGITS]


def _spelled(key: str, payload: bytes, signature: bytes) -> bytes:
    envelope = {
        "payloadType": PAYLOAD_TYPE,
        "signatures": [{"keyid": fingerprint(key), "sig": b64(signature)}],
        "payload": b64(payload),
    }
    file = orjson.dumps(envelope, option=orjson.OPT_INDENT_2) + b"\n"
    if len(file) > limits.SUBMISSION:
        raise BadInput(
            f"the submission is larger than the limit of {limits.SUBMISSION // limits.MIB} MiB; "
            "split it, or compress the results files"
        )
    return file
