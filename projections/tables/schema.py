"""The projection database's tables, indexes and search, through sqlite-utils."""

import re
import sqlite3
from contextlib import closing
from typing import get_args, get_type_hints

import sqlite_utils

from projections.tables.columns import (
    ENTRANT,
    INGEST_SECOND,
    RERUN_NS,
    RERUN_SECOND,
    TABLES,
    TEXT_DIGEST,
    Contender,
)
from projections.tables.traits import Traits

SEARCHED = {
    "ingests": ("title", "project", "solution", "benchmark", "source", "external_id", "gpu"),
    "manifests": ("title", "names", "gpu", *Traits._fields),
}
_INDEXES = (
    ("ingests", ["run"]),
    ("ingests", ["grp", "serving", *Contender._fields[1:]]),
    ("ingests", ["workload", "grp"]),
    ("ingests", ["implementation"]),
    ("ingests", ["source"]),
    ("manifests", ["digest"]),
    ("manifests", ["kind"]),
    ("manifests", ["title"]),
)
# Partial, since the column that is named last is null in most rows.
_SPARSE_INDEXES = (
    ("entries", "subject, type", "subject"),
    ("entries", "type", "subject"),
    ("entries", "other", "other"),
    ("entries", TEXT_DIGEST, TEXT_DIGEST),
    ("ingests", "external_id, workload", "external_id"),
    ("ingests", "catalog_id", "catalog_id"),
    ("ingests", f"{INGEST_SECOND}, value", INGEST_SECOND),
    ("entries", f"{RERUN_SECOND}, {RERUN_NS}", RERUN_SECOND),
    ("ingests", "supersedes", "supersedes"),
    ("ingests", "environment", "environment"),
    ("ingests", "model", "model"),
    ("ingests", "gpu", "gpu"),
    ("ingests", "benchmark", "benchmark"),
    ("manifests", "operation", "operation"),
    ("manifests", "gpu", "gpu"),
    ("ingests", "code", "code"),
    ("manifests", "code", "code"),
    ("manifests", "digest", "license"),
)


class Tables:
    """Writes inside a transaction that the caller holds."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = sqlite_utils.Database(connection, execute_plugins=False)

    def start_over(self) -> None:
        """Empty tables without indexes, which are cheaper to add after a bulk load."""
        for view in self._db.views:
            view.drop()
        searches = [name for name in self._db.table_names() if name.endswith("_fts")]
        for name in (*searches, *self._db.table_names()):
            self._db.table(name).drop(ignore=True)
        for name, row in TABLES.items():
            hints = get_type_hints(row)
            columns = {column: (get_args(hint) or (hint,))[0] for column, hint in hints.items()}
            self._db.table(name).create(columns, pk="entry")
        self._db.table("tree").create({"root": bytes})

    def index_all(self) -> None:
        for name, index in _INDEXES:
            self._db.table(name).create_index(index, f"{name}_by_{index[0]}")
        for number, (name, columns, known) in enumerate(_SPARSE_INDEXES):
            self._db.execute(
                f"CREATE INDEX sparse_{number} ON {name} ({columns}) WHERE {known} IS NOT NULL"
            )
        self._db.execute(f"CREATE INDEX ingests_by_entrant ON ingests ({ENTRANT})")
        for name, searched in SEARCHED.items():
            self._db.table(name).enable_fts(searched)

    def index_text(self, start: int) -> None:
        for name, searched in SEARCHED.items():
            columns = ", ".join(searched)
            self._db.execute(
                f"INSERT INTO {name}_fts (rowid, {columns}) "
                f"SELECT entry, {columns} FROM {name} WHERE entry >= ?",
                [start],
            )

    def note_root(self, root: bytes) -> None:
        self._db.execute("DELETE FROM tree")
        self._db.execute("INSERT INTO tree VALUES (?)", [root])

    def lie_within(self, size: int) -> bool:
        outside = "SELECT 1 FROM {0} WHERE entry < 0 UNION ALL SELECT 1 FROM {0} WHERE entry >= ?"
        return not any(self._db.execute(outside.format(t), [size]).fetchone() for t in TABLES)

    def layout(self) -> set[str]:
        """The schema, in a spelling that no library's version changes, less FTS5's own tables."""
        sql = (
            "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND NOT "
            "(type = 'table' AND (name GLOB '*_fts_*' OR name GLOB '*tracking'))"
        )
        return {re.sub(r"""[\s"'\[\]]""", "", text).lower() for (text,) in self._db.execute(sql)}

    def has_its_own_layout(self) -> bool:
        with closing(sqlite3.connect(":memory:")) as connection:
            fresh = Tables(connection)
            fresh.start_over()
            fresh.index_all()
            return self.layout() == fresh.layout()

    def search_is_sound(self) -> bool:
        """Whether the search indexes hold exactly the words of their tables."""
        try:
            for name in SEARCHED:
                self._db.execute(
                    f"INSERT INTO {name}_fts ({name}_fts, rank) VALUES ('integrity-check', 1)"
                )
        except sqlite3.DatabaseError:
            return False
        return True
