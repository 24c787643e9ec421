"""Cosignatures, which arrive after their commit and so have tables of their own.

    cosignatures      of each witness and size, the first and the last
    cosigned_stamps   the stamp of each bucket, so that the index is made without reading them
    cosigned_taken    in a copy, the stamp of each bucket as it was last taken in from a source

What is read from here is unchecked.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from ledger.base.errors import BadInput, VerificationFailed
from ledger.signing.cosignature import Cosigner
from ledger.store.added_table import AddedTable, Revision
from ledger.store.recorder import LedgerTables
from ledger.witnessing.buckets import (
    SIZES,
    Bucket,
    BucketContents,
    encode_bucket,
    parse_witness,
    stamp_of,
)
from ledger.witnessing.cosigned import Cosigned

_TABLE = "cosignatures"
_COLUMNS = (
    "size bigint, witness text, time bigint, note text NOT NULL, PRIMARY KEY (size, witness, time)"
)
_INDEX = f"CREATE INDEX {_TABLE}_by_witness ON {_TABLE} (witness, size, time)"
_STAMP_COLUMNS = "bucket bigint PRIMARY KEY, stamp text NOT NULL"
_SET_STAMP = "VALUES (?, ?) ON CONFLICT (bucket) DO UPDATE SET stamp = excluded.stamp"
_ALIKE = f"FROM {_TABLE} WHERE size = ? AND witness = ?"
# The earliest dates the entries, and the latest shows that the log is fresh.
_DROP_BETWEEN = (
    f"DELETE {_ALIKE} AND time > (SELECT min(time) {_ALIKE}) AND time < (SELECT max(time) {_ALIKE})"
)
_LAST = 2**63 - 1


class Cosignatures:
    def __init__(self, recorder: LedgerTables) -> None:
        self._recorder, self._revision = recorder, Revision(recorder)
        self._table = AddedTable(recorder, _TABLE, _COLUMNS, _INDEX)
        self._stamps = AddedTable(recorder, "cosigned_stamps", _STAMP_COLUMNS)
        self._taken = AddedTable(recorder, "cosigned_taken", _STAMP_COLUMNS)

    def keep(self, cosigned: Iterable[Cosigned]) -> None:
        """The caller has checked them. Of each witness and size, the first and the last stay."""
        rows = [(size, str(witness), time, note.decode()) for size, witness, time, note in cosigned]
        if not rows:
            return
        with self._recorder.session(write=True):
            insert = f"INSERT INTO {_TABLE} VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
            self._table.write(insert, *rows)
            self._table.write(_DROP_BETWEEN, *{row[:2] * 3 for row in rows})
            for number in {size // SIZES for size, *_ in rows}:
                stamp = self.bucket(number).stamp
                self._stamps.write(f"INSERT INTO cosigned_stamps {_SET_STAMP}", (number, stamp))
            self._revision.advance()

    def revision(self) -> int:
        """For caches: it changes whenever a cosignature is kept, or an alarm changes."""
        return self._revision.now()

    def between(self, start: int, stop: int) -> list[Cosigned]:
        """Those of the sizes from `start` up to `stop`, by size, witness and time."""
        return self._select("size >= ? AND size < ? ORDER BY size, witness, time", (start, stop))

    def largest_size(self, below: int = _LAST) -> int | None:
        """The largest size below this one that any witness has cosigned."""
        found = self._table.read(f"SELECT max(size) FROM {_TABLE} WHERE size < ?", (below,))
        return found[0][0] if found else None

    def smallest_size(self, above: int) -> int | None:
        """The smallest size above this one that any witness has cosigned."""
        found = self._table.read(f"SELECT min(size) FROM {_TABLE} WHERE size > ?", (above,))
        return found[0][0] if found else None

    def last_size(self, witness: Cosigner, upto: int) -> int:
        """The largest size up to this one that the witness has cosigned, or 0."""
        sql = f"SELECT max(size) FROM {_TABLE} WHERE witness = ? AND size <= ?"
        found = self._table.read(sql, (str(witness), upto))
        return int(found[0][0] or 0) if found else 0

    def first_covering(self, entry: int) -> list[Cosigned]:
        """Each witness's first cosignature of a tree that holds this entry."""
        where = "witness = ? AND size > ? ORDER BY size, time LIMIT 1"
        with self._recorder.session():
            return [
                cosigned
                for witness in self.witnesses()
                for cosigned in self._select(where, (witness, entry))
            ]

    def witnesses(self) -> list[str]:
        """Their vkeys, by one step in the index for each, where DISTINCT would read every row."""
        found = [""]
        sql = f"SELECT min(witness) FROM {_TABLE} WHERE witness > ?"
        while (rows := self._table.read(sql, found[-1:])) and rows[0][0]:
            found.append(rows[0][0])
        return found[1:]

    def stamps(self) -> dict[int, str]:
        return dict(self._stamps.read("SELECT bucket, stamp FROM cosigned_stamps"))

    def buckets(self) -> list[Bucket]:
        stamps = sorted(self.stamps().items(), reverse=True)
        return [Bucket(number, stamp, partial(self.bucket, number)) for number, stamp in stamps]

    def bucket(self, number: int) -> BucketContents:
        cosigned, damaged = self._rows(
            "size >= ? AND size < ?", (number * SIZES, (number + 1) * SIZES)
        )
        return BucketContents(cosigned, stamp_of(encode_bucket(cosigned)), damaged)

    def taken(self) -> dict[int, str]:
        return dict(self._taken.read("SELECT bucket, stamp FROM cosigned_taken"))

    def mark_taken(self, number: int, stamp: str) -> None:
        self._taken.write(f"INSERT INTO cosigned_taken {_SET_STAMP}", (number, stamp))

    def _select(self, where: str, parameters: Sequence[Any]) -> list[Cosigned]:
        cosigned, damaged = self._rows(where, parameters)
        if damaged:
            raise VerificationFailed("a stored cosignature is damaged")
        return cosigned

    def _rows(self, where: str, parameters: Sequence[Any]) -> tuple[list[Cosigned], int]:
        """Those that can be read, and how many cannot."""
        sql = f"SELECT size, witness, time, note FROM {_TABLE} WHERE {where}"
        cosigned, damaged = [], 0
        for size, vkey, time, note in self._table.read(sql, parameters):
            try:
                cosigned.append(Cosigned(int(size), parse_witness(vkey), int(time), note.encode()))
            except (BadInput, ValueError, TypeError, AttributeError):
                damaged += 1
        return cosigned, damaged
