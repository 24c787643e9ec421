"""Free text. It lives in a blob, so that it can be erased, and is salted, so that the digest left
in the log does not let anyone confirm a guess at what it said."""

import re
import secrets
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from ledger.base import limits
from ledger.base.canonical import Json, canonical, digest_bytes, present
from ledger.base.characters import is_visible, trim
from ledger.base.errors import BadInput
from ledger.base.model import Strict, validated
from ledger.base.strict import load_json


def _https(url: str) -> str:
    if not re.fullmatch(r"https://[^/?#@\\]+([/?#].*)?", url) or not is_visible(url):
        raise ValueError(f"{url[:80]!r} is not an https link")
    return url


HttpsUrl = Annotated[str, Field(max_length=limits.LINK_CHARACTERS), AfterValidator(_https)]


class Text(Strict):
    salt: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    note: str
    environment: str | None = None
    url: HttpsUrl | None = None


def seal(note: str, environment: str | None = None, url: str | None = None) -> tuple[Json, bytes]:
    """The reference that goes in an event, and the blob that goes beside it."""
    members = present(salt=secrets.token_hex(16), note=note, environment=environment, url=url)
    blob = canonical(members)
    _checked(members)
    return blob_ref(blob, "public"), blob


def unseal(blob: bytes) -> Text:
    """Raises BadInput unless the blob is text within the limits."""
    return _checked(load_json(blob))


def blob_ref(data: bytes, visibility: Literal["public", "private"]) -> Json:
    return {"digest": digest_bytes(data), "size": len(data), "visibility": visibility}


def _checked(members: Any) -> Text:
    text = validated(Text, members)
    if not trim(text.note):
        raise BadInput("the note or reason is empty")
    for name, value, limit in (
        ("note or reason", text.note, limits.TEXT_CHARACTERS),
        ("environment", text.environment or "", limits.ENVIRONMENT_CHARACTERS),
    ):
        if len(value) > limit:
            raise BadInput(f"the {name} has {len(value):,} characters; the limit is {limit:,}")
    return text
