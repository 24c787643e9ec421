"""The files that an audit of sources can read: the ledger's own, and the auditor's copies."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from ledger.base.canonical import Json, digest_bytes
from ledger.base.errors import BadInput
from ledger.base.files import file_digest
from ledger.base.strict import load_json
from ledger.sources.cited import companions_in
from ledger.sources.copies import copy_of_chunks
from ledger.sources.inputs import Input
from projections.model.view import View
from projections.queries.cited_files import capture_of


class NotAtHand(Exception):
    """The auditor cannot have this file. The message says why."""


class FilesAtHand:
    def __init__(self, view: View, own_copies: Sequence[Path]) -> None:
        """The auditor's own copies are told by their digests, never by their names."""
        self._view, self._blob = view, lru_cache(256)(view.blob)
        self._own: dict[str, Path] = {}
        self._own_side_files: dict[str, bytes] = {}  # definitions and solutions
        self._known_as: dict[Path, set[str]] = {}  # the digests that a ledger may have for each
        for path in own_copies:
            side_files = {digest_bytes(data): data for data in companions_in(path)}
            digest = file_digest(path)
            self._own[digest] = path
            self._own_side_files |= side_files
            self._known_as[path] = {digest, *side_files}

    def name(self, digest: str) -> str | None:
        capture = capture_of(self._view, digest)
        return capture["name"] if capture else None

    @contextmanager
    def opened(self, digest: str) -> Iterator[Path]:
        """A results file, for as long as it is needed. Raises NotAtHand."""
        if digest in self._own:
            yield self._own[digest]
            return
        if not (capture := capture_of(self._view, digest)):
            raise NotAtHand("its file was never captured; give your own copy with --file")
        if self._view.erasure(digest):
            raise NotAtHand("its file was erased; give your own copy with --file")
        if (chunks := self._view.blobs.chunks(digest)) is None:
            state = "private" if capture["blob"]["visibility"] == "private" else "not served"
            raise NotAtHand(f"its file is {state}; give your own copy with --file")
        with copy_of_chunks(chunks, "the file") as path:
            yield path

    def small(self, digest: str) -> bytes | None:
        """A definition, a solution or a record of declarations, if it is to be had."""
        return self._own_side_files.get(digest) or self._blob(digest)

    def document(self, digest: str) -> Json | None:
        with suppress(BadInput):
            if (data := self.small(digest)) and isinstance(found := load_json(data), dict):
                return found
        return None

    def unused(self, cited: set[str]) -> list[str]:
        """The auditor's files that the ledger does not know, alone or as a solution's code."""
        held = (self.document(d) for d in self._own_side_files if capture_of(self._view, d))
        known = cited | {digest_bytes(code.encode()) for each in held for code in _code_in(each)}
        return [
            Input(path).label
            for path, digests in self._known_as.items()
            if not any(digest in known or capture_of(self._view, digest) for digest in digests)
        ]


def _code_in(solution: Json | None) -> Iterator[str]:
    match solution:
        case {"sources": list(sources)}:
            texts = (source.get("content") for source in sources if isinstance(source, dict))
            yield from (text for text in texts if isinstance(text, str))
