"""Makes docs/schemas from the models that check a log. `make schemas` runs it."""

import json
from pathlib import Path

from ledger.base import limits
from ledger.events.statement import Statement
from ledger.events.text import Text
from ledger.manifests.kinds import KINDS, WithoutNulls
from ledger.rules.event_types import EVENT_TYPES

FOLDER = Path(__file__).parents[2] / "docs" / "schemas"


def signed_form(model):
    """A log holds what a model writes, and not all that it reads, such as `8 us` for a duration."""
    return model.model_json_schema(schema_generator=WithoutNulls, mode="serialization")


def text_blob():
    """Unlike an event, it may hold nulls. `unseal` checks its lengths outside the model."""
    schema = Text.model_json_schema()
    schema["properties"]["note"]["maxLength"] = limits.TEXT_CHARACTERS
    schema["properties"]["environment"]["maxLength"] = limits.ENVIRONMENT_CHARACTERS
    return schema


def with_marks_as_numbers(schema):
    """To Python 1 equals True, so the models have always taken it, and the rules must go on."""
    for member in schema["properties"].values():
        if member.get("const") is True:
            del member["const"], member["type"]
            member["enum"] = [True, 1]
    return schema


def files():
    """The text of each schema, by its path in the folder."""
    schemas = {"statement.json": signed_form(Statement), "text.json": text_blob()}
    for name, row in EVENT_TYPES.items():
        schemas[f"events/{name}.json"] = with_marks_as_numbers(signed_form(row.body))
    schemas |= {f"manifests/{kind}.json": signed_form(model) for kind, model in KINDS.items()}
    dialect = {"$schema": WithoutNulls.schema_dialect}
    return {path: json.dumps(dialect | schema, indent=1) + "\n" for path, schema in schemas.items()}


if __name__ == "__main__":
    for path, text in files().items():
        (FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / path).write_text(text)
