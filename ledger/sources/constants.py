"""What a file leaves out, as its importer declares it with `--constant` and the other options.

The names are those of a table's fields. They travel in `Declared`, which every ingest records, so
an audit reads the file with the same ones.
"""

from collections.abc import Iterator, Mapping

from ledger.base.canonical import present
from ledger.base.errors import BadInput
from ledger.sources.dates import observed_at
from ledger.sources.items import Declared, Located, Notice
from ledger.sources.reading import Undeclared
from ledger.sources.tables.mapping import FIELDS
from ledger.sources.values import tidy

_OPTIONS = {"gpu": "--gpu ", "harness_version": "--harness-version ", "source": "--source "}


def maps_a_table(declared: Declared) -> bool:
    """Whether the mapping says where a table's values are. A reader of rows then leaves the file to
    the table reader, which read it before there was any other."""
    mapping = declared.mapping or {}
    constants = mapping.get("constants")
    gives_the_value = isinstance(constants, Mapping) and "value" in constants
    return gives_the_value or any(part for name, part in mapping.items() if name != "constants")


class Constants:
    def __init__(self, declared: Declared) -> None:
        """Raises BadInput for a constant that is no field, or is neither text nor an integer."""
        given = (declared.mapping or {}).get("constants", {})
        if not isinstance(given, Mapping):
            raise BadInput("the mapping: constants: expected a table of FIELD = VALUE")
        for field, value in given.items():
            if field not in FIELDS:
                raise BadInput(f"--constant: unknown field {field!r}; use {', '.join(FIELDS)}")
            if not isinstance(value, str | int):
                raise BadInput(f"the mapping: constants: {field}: expected text, in quotes")
        options = present(**{field: getattr(declared, field) for field in _OPTIONS})
        self._values = {field: tidy(str(value)) for field, value in {**given, **options}.items()}
        self._timezone = declared.timezone
        self._unused = dict.fromkeys(given)

    def get(self, field: str) -> str | None:
        self._unused.pop(field, None)
        return self._values.get(field) or None

    def __getitem__(self, field: str) -> str:
        """A field that `require` has asked for."""
        return self._values[field]

    def require(self, what: str, **examples: str) -> None:
        """Raises Undeclared, with all that is missing in one message.

        `require("a report", gpu="NAME")` gives "a report does not say its gpu; add --gpu NAME".
        """
        if missing := [field for field in examples if not self.get(field)]:
            options = (_OPTIONS.get(f, f"--constant {f}=") + examples[f] for f in missing)
            raise Undeclared(
                f"{what} does not say its {', '.join(missing)}; add {' '.join(options)}"
            )

    def unused(self) -> Iterator[Located]:
        """A notice of the constants that the reader never asked for. They may be another file's."""
        if self._unused:
            yield "", Notice(f"this file has no use for --constant {', '.join(self._unused)}")

    def observed_at(self) -> str:
        """The declared time, in UTC. Ask for it with `require` first."""
        day_first = {"dmy": True, "mdy": False}.get(self.get("date_order") or "")
        try:
            return observed_at(self["observed_at"], self._timezone, day_first)
        except BadInput as error:
            raise Undeclared(f"--constant observed_at: {error}") from None
