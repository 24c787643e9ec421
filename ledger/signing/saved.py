"""Checkpoints and proofs that have passed through an editor, a shell or a Windows checkout."""

from codecs import BOM_UTF8


def tidied(data: bytes) -> bytes:
    """A note or proof in UTF-8, as it was signed.

    It loses other line endings, a byte-order mark, and the space around the text and around its
    lines. None of those can be part of a checkpoint.
    """
    lines = data.removeprefix(BOM_UTF8).strip().splitlines()
    return b"".join(line.strip() + b"\n" for line in lines)


def conversion(note: bytes) -> str | None:
    """What saving it again did to a note, for the places that must have its very bytes."""
    if note.startswith(BOM_UTF8):
        return "it starts with a byte-order mark"
    if b"\r" in note:
        return "its line endings were converted to CRLF or CR"
    has_signatures = b"\n\n" in note.rstrip()  # a note without any ends in a blank line too
    if has_signatures and note.endswith(b"\n\n"):
        return "it has an extra newline at its end"
    if note and not note.endswith(b"\n"):
        return "it lacks its last newline, or is cut short"
    return None
