"""Numbers and dates in a table's locale."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from ledger.base.errors import BadInput
from ledger.sources.dates import SHORT_DATE
from ledger.sources.values import finite

_COMMA = re.compile(
    r"[-+]?(0,[0-9]+|[0-9]+,([0-9]{1,2}|[0-9]{4,})|[0-9.]+\.[0-9]{3},[0-9]+)([eE].+)?"
)
_POINT = re.compile(r"[-+]?(0\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,})|[0-9,]+,[0-9]{3}\.[0-9]+)")
_SLASHED_DATE = re.compile(r"([0-9]{1,2})[/-]([0-9]{1,2})[/-][0-9]{2,4}\b")


@dataclass(frozen=True)
class Locale:
    """What a table's unambiguous cells show about its ambiguous ones."""

    decimal: str | None = None
    day_first: bool | None = None

    @classmethod
    def of(cls, cells: Iterable[str], delimiter: str) -> "Locale":
        marks, orders = set(), set()
        for cell in cells:
            if _COMMA.fullmatch(cell):
                marks.add(",")
            elif _POINT.fullmatch(cell):
                marks.add(".")
            elif (date := _SLASHED_DATE.match(cell)) and not SHORT_DATE.match(cell):
                orders |= {n == 1 for n in (1, 2) if int(date[n]) > 12}
        usual = "." if delimiter == "," and not marks else None
        decimal = marks.pop() if len(marks) == 1 else usual
        return cls(decimal, orders.pop() if len(orders) == 1 else None)

    @lru_cache(maxsize=256)  # noqa: B019 (a locale is two small values)
    def number(self, cell: str) -> float | None:
        """None for what is not a finite number. Raises BadInput for one that reads two ways."""
        text = re.sub(r"(?<=[0-9])[\s'’](?=[0-9]{3}\b)", "", cell).replace("−", "-")  # noqa: RUF001
        if "_" in text:
            return None
        decimal = "," if _COMMA.fullmatch(text) else "." if _POINT.fullmatch(text) else self.decimal
        if decimal is None and re.fullmatch(r"[-+]?[0-9]{1,3}[.,][0-9]{3}", text):
            raise BadInput(
                f"{cell!r} could be a decimal or a number of thousands; "
                "give --constant decimal=point or decimal=comma"
            )
        decimal = decimal or ("," if text.count(".") > 1 else ".")
        grouping = "." if decimal == "," else ","
        if re.fullmatch(
            rf"[-+]?[1-9][0-9]{{0,2}}(\{grouping}[0-9]{{3}})+(\{decimal}[0-9]+)?", text
        ):
            text = text.replace(grouping, "")
        return finite(text.replace(decimal, "."))
