"""What a visitor typed into a form, read with the command line's own code before it is signed.

The answer holds no words to sign: the browser takes those from its own fields. It holds only the
number and unit that a measurement means, and what is wrong with each field. This route is for the
site's own script, and is no part of the API.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from ledger.base import limits
from ledger.base.canonical import Json, canonical
from ledger.base.characters import is_visible, trim
from ledger.base.errors import BadInput, NotAllowed
from ledger.base.model import validated
from ledger.base.units import direction
from ledger.events.bodies import PublicKey
from ledger.events.text import seal, unseal
from ledger.events.types import Type
from ledger.jobs.corrections import quantity
from ledger.rules.admission import check_text
from ledger.rules.book import authorise
from ledger.server.allowance import network_of
from ledger.server.host import Host, host_of
from ledger.server.uploads import SMALL, Uploads

router = APIRouter(include_in_schema=False)


class FormFields(BaseModel, strict=True, extra="forbid"):
    """A field that is left out is not checked."""

    note: str | None = None
    measured: str | None = None
    environment: str | None = None
    url: str | None = None
    run_unit: str | None = None  # that of the run which the form is about
    signer: PublicKey | None = None  # to ask whether this key may add notes and reports


class Understood(BaseModel):
    errors: dict[str, str] = {}  # by field, each in whole sentences
    measured: Json | None = None
    key: Literal["allowed", "ungranted", "revoked"] | None = None


def new_uploads() -> Uploads:
    return Uploads(SMALL, "shorten the text")


@router.post("/api/forms/check")
async def check(request: Request) -> Understood:
    uploads: Uploads = request.app.state.typed_uploads
    address = network_of(request.client.host if request.client else "")
    async with uploads.received(request, address) as upload:
        try:  # `load_json` would refuse half of a surrogate pair without naming its field
            typed = validated(FormFields, json.loads(upload.body.getvalue()))
        except (ValueError, RecursionError):
            raise BadInput("the request is not JSON") from None
    understood = understand(typed)
    if typed.signer:
        understood.key = await run_in_threadpool(_standing, host_of(request), typed.signer)
    return understood


def understand(typed: FormFields) -> Understood:
    readers: dict[str, Callable[[str], Json | None]] = {
        "note": _note,
        "measured": partial(_measured, run_unit=typed.run_unit),
        "environment": _environment,
        "url": _url,
    }
    understood = Understood()
    for field, read in readers.items():
        if (text := getattr(typed, field)) is None:
            continue
        try:
            _check_whole(text)
            understood.measured = read(text) or understood.measured
        except BadInput as error:
            understood.errors[field] = str(error)
    return understood


def _check_whole(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise BadInput(
            f"Character {error.start + 1:,} is broken, like half of an emoji. Delete it."
        ) from None


# Below, the code that signs and admits events gives each verdict. Only the wording is ours.


def _is_admitted(note: str = "-", environment: str | None = None, url: str | None = None) -> bool:
    try:
        check_text(unseal(seal(note, environment, url)[1]))
    except BadInput:
        return False
    return True


def _too_long(text: str, limit: int) -> str:
    return f"This has {len(text):,} characters, and the limit is {limit:,}."


def _note(text: str) -> None:
    if _is_admitted(note=text):
        return
    if not trim(text):
        raise BadInput("Write a few words here.")
    raise BadInput(f"{_too_long(text, limits.TEXT_CHARACTERS)} Shorten it.")


def _environment(text: str) -> None:
    if not _is_admitted(environment=text):
        raise BadInput(f"{_too_long(text, limits.ENVIRONMENT_CHARACTERS)} Shorten it.")


def _url(text: str) -> None:
    if _is_admitted(url=text):
        return
    if len(text) > limits.LINK_CHARACTERS:
        raise BadInput(f"{_too_long(text, limits.LINK_CHARACTERS)} Use a shorter link.")
    if not is_visible(text):
        raise BadInput("This holds a space or an invisible character. Give one link, without it.")
    if _is_admitted(url=text.encode("ascii", "ignore").decode()):
        raise BadInput("This holds a character that older readers lack. Percent-encode it.")
    raise BadInput("Give a link that starts with https:// and holds no user name or password.")


def _measured(text: str, run_unit: str | None) -> Json:
    try:
        measured = quantity(text) or {}
        canonical(measured)
    except BadInput:
        if "," in text:
            raise BadInput(
                "A comma can be read in two ways. Write a point for decimals, nothing between "
                "thousands, and a unit: 12.5 µs."
            ) from None
        raise BadInput(
            "Give one positive number and its unit, such as 61.2 µs, and put the rest in the note."
        ) from None
    # The command line takes any unit, since a source may have its own. A visitor's is a slip.
    if direction(measured["unit"]) is None and measured["unit"] != run_unit:
        raise BadInput(
            "This does not end in a known unit. Give one number and its unit, such as 61.2 µs "
            "or 900 GB/s, and put the rest in the note."
        )
    return measured


def _standing(host: Host, signer: str) -> Literal["allowed", "ungranted", "revoked"]:
    with host.opened.store.session():
        facts = host.opened.store.facts()
        try:
            authorise(facts, signer, Type.ATTESTED)
        except NotAllowed:
            return "revoked" if facts.key(signer).revoked else "ungranted"
    return "allowed"
