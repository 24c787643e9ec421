"""What is handed to the appender: checked events, and the blobs that they name."""

from collections.abc import Iterator, Mapping, Sequence

from ledger.base.canonical import digest_bytes, short
from ledger.base.errors import BadInput, VerificationFailed
from ledger.events.text import unseal
from ledger.log import Content, checked_chunks, content_chunks
from ledger.rules import admission
from ledger.rules.proposal import Checked


class Request:
    """Events that stand or fall together."""

    def __init__(
        self, events: Sequence[Checked], blobs: Mapping[str, Content], planned_at: int | None = None
    ) -> None:
        """Raises BadInput for an inadmissible event, or bytes that are not the blob they claim."""
        self.events, self.planned_at, self._blobs = events, planned_at, blobs
        self.sizes: dict[str, int] = {}  # of each blob that an event names, and that was sent
        for checked in events:
            admission.check_event(checked)
            event = checked.proposal
            for digest in (blob.digest for blob in event.blobs if blob.digest in blobs):
                if digest not in self.sizes:
                    self.sizes[digest] = _size(digest, blobs[digest])
                if "text" in event.body:
                    admission.check_text(unseal(b"".join(self.chunks(digest))))

    def chunks(self, digest: str) -> Iterator[bytes]:
        """A file can change while its writer waits for the lock, so it is checked as it is read."""
        try:
            content = content_chunks(self._blobs[digest])
            yield from checked_chunks(digest, self.sizes[digest], content)
        except VerificationFailed:
            raise BadInput(
                f"the file of blob {short(digest)} changed while it was being stored; try again"
            ) from None


def _size(digest: str, content: Content) -> int:
    if not isinstance(content, bytes):
        return content.stat().st_size
    if digest_bytes(content) != digest:
        raise BadInput(f"blob {short(digest)} does not match its digest")
    return len(content)
