"""Queries that pass over the many entries that cannot be news. They may let too many through."""

from ledger.events.types import Type
from ledger.manifests.identity import PASSING
from projections.model import reach
from projections.model.view import View
from projections.tables.lists import json_list


def _has_event(subject: str, *kinds: Type) -> str:
    """Whether the log has an event of one of these types about the value of a column."""
    types = ", ".join(f"'{kind}'" for kind in kinds)
    return f"EXISTS (SELECT 1 FROM entries WHERE subject = {subject} AND type IN ({types}))"


def _supersedes_another(run: str) -> str:
    return f"EXISTS (SELECT 1 FROM entries WHERE other = {run} AND +type = '{Type.SUPERSEDED}')"


def _time_of(entry: str) -> str:
    """When an entry was recorded. The entries of one commit share that time."""
    return f"(SELECT at FROM entries WHERE entry = {entry})"


# The ingests `i` whose entries are listed in ?1.
_FROM_LISTED = "FROM json_each(?1) CROSS JOIN ingests i ON i.entry = json_each.value"

# The first entry of the group of `i`. The workload is named so that an index gives the order.
_FIRST_OF_GROUP = """(
    SELECT entry FROM ingests WHERE workload = i.workload AND grp = i.grp ORDER BY entry LIMIT 1
)"""

# Whether `i` can never have held the record. That is so for most ingests: an earlier run is
# faster, and nothing has ever called that run into question. Only times are compared here, so a run
# in any other unit is never surely beaten.
_SURELY_BEATEN = f"""
    i.metric LIKE '%:ns' AND NOT {_has_event("i.protocol", Type.BARRED)} AND EXISTS (
        SELECT 1 FROM ingests faster
        WHERE grp = i.grp AND serving = i.serving AND entry < i.entry AND observed < ?2
        AND value > 0 AND value < i.value AND status IN {PASSING}
        AND NOT {_has_event("faster.run", *reach.CORRECTIONS)}
        AND NOT {_supersedes_another("faster.run")}
        AND (?3 = '[]' OR signer NOT IN (SELECT value FROM json_each(?3)))
    )
"""


def surely_beaten_parameters(view: View) -> tuple[int, str]:
    """?2 and ?3 of each query that asks this: the cut-off of observations, and compromised keys."""
    return view.observed_limit, json_list(view.compromised)


# The same of the run ?1, by its first ingest. A correction of such a run moves no record.
IS_SURELY_BEATEN = f"SELECT {_SURELY_BEATEN} FROM ingests i WHERE run = ?1 ORDER BY entry LIMIT 1"

# Of the listed ingests, those that began their groups.
FIRSTS_OF_GROUPS = f"SELECT entry, run, grp {_FROM_LISTED} WHERE entry = {_FIRST_OF_GROUP}"

# Of the listed ingests, those that may have taken the record of a group from an earlier commit.
RECORD_TAKERS = f"""
    SELECT entry, run, grp {_FROM_LISTED}
    WHERE {_time_of(_FIRST_OF_GROUP)} < {_time_of("i.entry")} AND NOT ({_SURELY_BEATEN})
"""

# Of the listed ingests, those of a run that was named as a successor before. A supersession holds
# only while its successor counts, so such an ingest can bring one back into force.
SUCCESSORS_INGESTED_AGAIN = f"""
    SELECT i.entry {_FROM_LISTED} CROSS JOIN entries link ON other = run
    WHERE +link.type = '{Type.SUPERSEDED}' AND +link.entry < i.entry
"""

# The manifests that were registered after a listed ingest that names them, each with that run.
LATE_MANIFESTS = f"""
    SELECT m.entry, run, grp {_FROM_LISTED}
    CROSS JOIN manifests m ON digest IN (implementation, workload, protocol, environment)
    WHERE artifacts AND +m.entry > i.entry
"""

# The groups in which a listed ingest may have held the record. In its other groups, what happens to
# a rival is no news for it. A corrected run's group is kept, since its successor may be a rival.
GROUPS_MAYBE_LED = f"""
    SELECT DISTINCT +grp {_FROM_LISTED}
    WHERE NOT ({_SURELY_BEATEN}) OR {_has_event("i.run", *reach.CORRECTIONS)}
"""

# The entries of one type in a span of the log, the latest first.
ENTRIES_OF_TYPE = """
    SELECT entry FROM entries WHERE type = ? AND subject IS NOT NULL AND entry >= ? AND entry < ?
    ORDER BY entry DESC
"""


def entries_about(ingests: str) -> str:
    """The events about the runs of the ingests that meet a condition, below a tree size.

    It adds those about the runs' earlier states, since a run inherits their retractions.
    """
    return f"""
        WITH RECURSIVE watched(run) AS (
            SELECT run FROM ingests WHERE {ingests} AND +entry < ?
            UNION SELECT subject FROM watched CROSS JOIN entries ON other = run
            WHERE +type = '{Type.SUPERSEDED}'
        )
        SELECT entry, type FROM watched CROSS JOIN entries ON subject = run
    """


# The rest are conditions on a row of `ingests`.

HAS_RERUN = _has_event("run", Type.RERUN)

# Whether the compromise of the key ? may change its standing. That key's ingests go, and its
# corrections and bars cease to hold.
MAY_DEPEND_ON_KEY = f"""
    signer = ? OR {_has_event("run", *reach.CORRECTIONS)} OR {_supersedes_another("run")}
    OR {_has_event("protocol", Type.BARRED)}
"""
