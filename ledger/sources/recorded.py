"""How a file was read, as an ingest records it, so that an auditor can read it the same way.

Format 1 has no member for this. So the declarations are a small JSON file, which the ingest names
in `files` beside its definition and solution. It is public even where the results file is not.
When nothing was declared the JSON is `{}`, whose digest everyone knows, and no file is captured.
The source is left out, since an ingest names it anyway.
"""

import json
from dataclasses import fields, replace

from pydantic import TypeAdapter, ValidationError

from ledger.base.canonical import Json, digest_bytes, present
from ledger.base.errors import BadInput
from ledger.base.model import explained
from ledger.base.strict import load_json
from ledger.sources.items import Declared

NOTHING_DECLARED = b"{}"
NOTHING_DECLARED_DIGEST = digest_bytes(NOTHING_DECLARED)


def members_of(declared: Declared) -> Json:
    return present(**{field.name: getattr(declared, field.name) for field in fields(declared)})


def record_of(declared: Declared) -> bytes:
    """A mapping keeps its order, and need not be valid: only a table's reader judges it."""
    members = members_of(replace(declared, source=None))
    return json.dumps(members, default=_as_json, skipkeys=True).encode()


def declared_in(record: bytes) -> Declared:
    """Raises BadInput unless this release understands all of it."""
    members = load_json(record)
    try:
        declared = TypeAdapter(Declared).validate_python(members)
    except ValidationError as error:
        raise explained(error) from None
    if unknown := members.keys() - members_of(declared).keys():
        raise BadInput(f"{min(unknown)!r} is not a declaration that this release knows")
    return declared


def _as_json(value: object) -> object:
    """For a mapping that is no dict, and for TOML's dates."""
    return dict(value.items()) if hasattr(value, "items") else str(value)
