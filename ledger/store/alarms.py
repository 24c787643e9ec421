"""Witnesses that know a larger or different tree. While an alarm stands, nothing is appended.

Alarms are in the ledger's database, so that they reach every writer on every host.
"""

from typing import NamedTuple

from ledger.base import times
from ledger.base.errors import NotAllowed
from ledger.store.added_table import AddedTable, Revision
from ledger.store.recorder import LedgerTables

_COLUMNS = (
    "witness text, name text NOT NULL, theirs bigint, ours bigint NOT NULL, "
    "raised_at bigint NOT NULL, dismissed int NOT NULL, PRIMARY KEY (witness, theirs)"
)


class Alarmed(NotAllowed):
    """A write was refused because an alarm stands. Anyone may be told why."""


class Alarm(NamedTuple):
    witness: str  # its vkey
    name: str  # in the maintainer's policy
    theirs: int  # the size of the tree that the witness holds, by its own unsigned word
    ours: int  # this ledger's size at the time
    raised_at: int  # milliseconds since 1970

    @property
    def cause(self) -> str:
        if self.theirs > self.ours:
            return f"knows {self.theirs:,} entries of this log, and this ledger had {self.ours:,}"
        return "knows a different tree" + (f", of size {self.theirs:,}" if self.theirs else "")

    def __str__(self) -> str:
        return (
            f"writes are stopped since {times.iso(self.raised_at)}: the witness {self.name} "
            f"{self.cause}. If it is right, this ledger is an old backup, or its log key has "
            "signed elsewhere, and appending would fork the log. In that case, clone the "
            "witnessed entries onto this ledger if you have not yet, and run `kledger witness "
            'collect`. Only if the witness is wrong, run `kledger witness dismiss`. See "An '
            'alarm" in docs/witnesses.md'
        )


class Alarms:
    def __init__(self, recorder: LedgerTables) -> None:
        self._recorder, self._revision = recorder, Revision(recorder)
        self._table = AddedTable(recorder, "witness_alarms", _COLUMNS)

    def standing(self) -> list[Alarm]:
        """The oldest first."""
        sql = (
            "SELECT witness, name, theirs, ours, raised_at FROM witness_alarms "
            "WHERE dismissed = 0 ORDER BY raised_at, name"
        )
        return [Alarm(*row) for row in self._table.read(sql)]

    def sound(self, alarm: Alarm) -> bool:
        """Returns whether the witness has an alarm now. A dismissed claim raises none again."""
        with self._recorder.session(write=True):
            if not self._stands(alarm.witness):
                sql = "INSERT INTO witness_alarms VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO NOTHING"
                self._table.write(sql, alarm)
                self._revision.advance()
            return self._stands(alarm.witness)

    def lift(self, witness: str, cosigned_size: int) -> None:
        """End a witness's alarm, if its cosignature shows that the lost entries are back.

        The tree must have grown, which under an alarm it does only by copying. Otherwise a witness
        that had merely forgotten what it knew would end the alarm. A dismissed claim is forgotten
        too, as the witness no longer makes it.
        """
        where = "witness = ? AND (dismissed = 1 OR (theirs <= ? AND ours < ?))"
        parameters = witness, cosigned_size, cosigned_size
        if self._table.read(f"SELECT 1 FROM witness_alarms WHERE {where}", parameters):
            with self._recorder.session(write=True):
                self._table.write(f"DELETE FROM witness_alarms WHERE {where}", parameters)
                self._revision.advance()

    def dismiss(self, alarm: Alarm) -> None:
        with self._recorder.session(write=True):
            sql = "UPDATE witness_alarms SET dismissed = 1 WHERE witness = ? AND theirs = ?"
            self._table.write(sql, (alarm.witness, alarm.theirs))
            self._revision.advance()

    def _stands(self, witness: str) -> bool:
        return any(alarm.witness == witness for alarm in self.standing())
