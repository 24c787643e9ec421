"""The point in history and the trust file that a page shows, which its links keep."""

from typing import Any, NamedTuple

from ledger.server.links import with_query
from ledger.server.stopping import stop_if_told


class Point(NamedTuple):
    """Each field is the value of the parameter of its name. All are None in the plain present."""

    as_of: int | None
    observed_before: str | None
    trust: str | None

    def items(self) -> list[tuple[str, Any]]:
        return list(zip(self._fields, self, strict=True))

    def link(self, path: str, **parameters: Any) -> str:
        stop_if_told()  # a long page makes no queries by now, but a link for every row
        if not (parameters or any(self)):
            return path
        return with_query(path, self._asdict() | parameters)

    def feed(self, **filters: str) -> str:
        """Fixed at an earlier point, a feed would never bring news."""
        return Point(None, None, self.trust).link("/feed.xml", **filters)
