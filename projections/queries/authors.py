"""Who submitted a run. An ingest's word is not enough: the author's own signature is checked."""

from contextlib import suppress
from threading import Lock

from cachetools import LRUCache

from ledger.base import limits
from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.events import submission
from ledger.events.submission import PARSER_PREFIX, Authorship
from ledger.log import ledger_id
from ledger.signing.public import fingerprint
from projections.model.view import View
from projections.queries.cited_files import capture_of

# By the file's digest, so that it holds for every view. The runs of one submission share a check.
_checked: LRUCache[str, Authorship] = LRUCache(16)
_lock = Lock()


def submitted_by(view: View, ingest: Json) -> str | None:
    """`ingest` is the body of the run's first: whoever brings a run later gets no credit."""
    provenance = ingest.get("provenance")
    if not provenance or not provenance["parser"].startswith(PARSER_PREFIX):
        return None
    author = _author_of(view, provenance["file"])
    if not author or author.denies(ledger_id(view.log), ingest["source"], ingest["run"]):
        return None
    return fingerprint(author.key)


def _author_of(view: View, digest: str) -> Authorship | None:
    """None unless anyone could check it too: the file is public, and was not erased."""
    capture = capture_of(view, digest)
    if not capture or view.erasure(digest):
        return None
    if capture["blob"]["visibility"] != "public" or capture["blob"]["size"] > limits.SUBMISSION:
        return None
    with _lock:
        if digest not in _checked and (file := view.blob(digest)):
            with suppress(BadInput):
                _checked[digest] = submission.kept(file).authorship
        return _checked.get(digest)
