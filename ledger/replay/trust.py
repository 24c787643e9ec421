"""Which keys and earlier checkpoints bind a log. Audits, clones and mirrors all ask here.

Nothing here does I/O: callers bring what they remember, and a function that reads tree hashes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ledger.base.errors import BadEntry, VerificationFailed
from ledger.signing.note import Verifier, is_signed_by
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import ReadHashes, check_consistency, prove_consistency


class Conflict(VerificationFailed):
    """The log contradicts the signed checkpoint `earlier`. The two together are the proof."""

    def __init__(self, message: str, earlier: bytes) -> None:
        super().__init__(message)
        self.earlier = earlier


@dataclass(frozen=True)
class Trust:
    """What one reader knows of one location before looking at it again."""

    given_key: Verifier | None = None
    given_checkpoints: Sequence[bytes] = ()
    listed_keys: Sequence[Verifier] = ()  # a witness policy's `log` lines, of any logs
    pinned_keys: Sequence[Verifier] = ()  # the log's keys, as the last audit saw them
    audited: bytes | None = None  # the checkpoint that the last audit saw
    mirrored_keys: Sequence[Verifier] = ()  # the log's keys, as the last read saw them
    mirrored: bytes | None = None  # the checkpoint that the last read saw

    @property
    def basis(self) -> Literal["given", "pinned", "first_use"]:
        if self.given_key or self.listed_keys:
            return "given"
        return "pinned" if self.pinned_keys else "first_use"

    @property
    def checkpoints(self) -> list[bytes | None]:
        return [self.audited, self.mirrored, *self.given_checkpoints]

    def check(
        self,
        keys: Sequence[Verifier],
        head: Checkpoint,
        read: ReadHashes,
        last_signed: bytes | None = None,
    ) -> list[int]:
        """Judge a log that has been replayed up to `head`, and has had these log keys.

        `last_signed` is the log key's latest checkpoint, should the reader hold that key. Returns
        the sizes of the checkpoints that the log extends. Raises VerificationFailed if it is not
        the trusted key's, and Conflict if it is a fork or a rollback.
        """
        if self.listed_keys and not set(self.listed_keys) & set(keys):
            raise VerificationFailed(
                f"this log's key is {keys[0]}, and no `log` line of the witness policy has that "
                "key or a later one"
            )
        trusted = self.given_key or self._pinned_key()
        if trusted and trusted not in keys:
            raise VerificationFailed(f"this log's key is {keys[0]}, not the trusted {trusted}")
        sizes = set()
        for note, signers, which in self._binding(keys, head, last_signed):
            if not any(is_signed_by(note, key) for key in signers):
                raise Conflict(
                    f"the checkpoint {which} is not signed by this log's keys: either it is "
                    "another ledger's, or this log was forked or rolled back to before a key "
                    "rotation",
                    note,
                )
            require_extension(head, note, which, read)
            sizes.add(Checkpoint.claimed_by(note).size)
        return sorted(sizes)

    def _pinned_key(self) -> Verifier | None:
        """A policy that does not list the pinned log replaces it, as a given key does.

        One that lists it among others does not, or a host could swap one listed log for another.
        """
        is_replaced = self.listed_keys and not set(self.listed_keys) & set(self.pinned_keys)
        return None if is_replaced else next(iter(self.pinned_keys), None)

    def _binding(
        self, keys: Sequence[Verifier], head: Checkpoint, last_signed: bytes | None
    ) -> Iterator[tuple[bytes, Sequence[Verifier], str]]:
        """Each checkpoint that the log must extend, who may have signed it, and what to call it.

        A reader who gives the key of another ledger means to start afresh at this location. So what
        was seen here before binds only if it shares a key with this log, or no key is trusted yet.
        """
        for note, keys_then, which in (
            (self.audited, self.pinned_keys, "that an earlier audit saw"),
            (self.mirrored, self.mirrored_keys, "that an earlier read saw"),
        ):
            if note and set(keys) & set(keys_then):
                # A rollback may have dropped the rotation to the key that signed it.
                yield note, [*keys, *keys_then], which
            elif note and self.basis == "first_use":
                yield note, keys, which
        for note in self.given_checkpoints:
            yield note, keys, "that was given"
        # A copy may lag behind what its log key has signed, but it may not differ.
        if last_signed and Checkpoint.claimed_by(last_signed).size <= head.size:
            yield last_signed, keys, "that the log key last signed"


def require_extension(head: Checkpoint, note: bytes, which: str, read: ReadHashes) -> None:
    """Raises Conflict unless the tree of `head` starts with that of the earlier checkpoint."""
    earlier = Checkpoint.claimed_by(note)
    if earlier.size > head.size:
        raise Conflict(
            f"rollback: the log has {head.size} entries, but the checkpoint {which} has "
            f"{earlier.size}. This is an older copy, or the log was rolled back: entry {head.size} "
            "and all after it are gone. If you read it from a URL, the cause may also be a stale "
            "cache",
            note,
        )
    if not provably_extends(head, earlier, read):
        raise Conflict(
            f"fork: the log's first {earlier.size} entries are not those of the checkpoint "
            f"{which}; it is another ledger, or its history was rewritten and signed again",
            note,
        )


def provably_extends(head: Checkpoint, earlier: Checkpoint, read: ReadHashes) -> bool:
    """By a consistency proof, so that `read` need not be trusted."""
    if not 0 < earlier.size <= head.size or earlier.origin != head.origin:
        return False
    try:
        proof = prove_consistency(earlier.size, head.size, read)
    except BadEntry:
        return False
    return check_consistency(earlier.size, earlier.root, head.size, head.root, proof)
