"""SQL that passes over the many entries that cannot be news. It may let too many through."""

from ledger.events.types import Type
from ledger.manifests.identity import PASSING
from projections.model import reach


def _named_by(subject: str, *kinds: Type) -> str:
    types = ", ".join(f"'{kind}'" for kind in kinds)
    return f"EXISTS (SELECT 1 FROM entries WHERE subject = {subject} AND type IN ({types}))"


def _succeeds_another(run: str) -> str:
    return f"EXISTS (SELECT 1 FROM entries WHERE other = {run} AND +type = '{Type.SUPERSEDED}')"


# The ingests `i` whose entries are listed in the first parameter.
_LISTED = "FROM json_each(?1) CROSS JOIN ingests i ON i.entry = json_each.value"
_FIRST_OF_GROUP = """(
    SELECT entry FROM ingests WHERE workload = i.workload AND grp = i.grp ORDER BY entry LIMIT 1
)"""  # with the workload, an index has the group's ingests in order
_TIME_OF = "(SELECT at FROM entries WHERE entry = {})"

# Most ingests take no record, since an earlier run is faster and nothing has ever called that run
# into question. Only times are compared here; a run in any other unit is always let through.
# ?2 is the cut-off of observations, and ?3 lists the compromised keys.
_SURELY_BEATEN = f"""
    i.metric LIKE '%:ns' AND NOT {_named_by("i.protocol", Type.BARRED)} AND EXISTS (
        SELECT 1 FROM ingests faster
        WHERE grp = i.grp AND serving = i.serving AND entry < i.entry AND observed < ?2
        AND value > 0 AND value < i.value AND status IN {PASSING}
        AND NOT {_named_by("faster.run", *reach.CORRECTIONS)}
        AND NOT {_succeeds_another("faster.run")}
        AND (?3 = '[]' OR signer NOT IN (SELECT value FROM json_each(?3)))
    )
"""
CHALLENGERS = f"""
    SELECT entry, run, grp {_LISTED}
    WHERE {_TIME_OF.format(_FIRST_OF_GROUP)} < {_TIME_OF.format("i.entry")}
    AND NOT ({_SURELY_BEATEN})
"""
# Nor does a correction of such a run move the record. ?1 is the run; its first ingest decides.
IS_SURELY_BEATEN = f"SELECT {_SURELY_BEATEN} FROM ingests i WHERE run = ?1 ORDER BY entry LIMIT 1"
# A rival's fate is no news for a run that never led. A corrected run's successor may be a rival.
GROUPS_AT_STAKE = f"""
    SELECT DISTINCT +grp {_LISTED}
    WHERE NOT ({_SURELY_BEATEN}) OR {_named_by("i.run", *reach.CORRECTIONS)}
"""
OPENERS = f"SELECT entry, run, grp {_LISTED} WHERE entry = {_FIRST_OF_GROUP}"
SUCCESSORS = f"""
    SELECT i.entry {_LISTED} CROSS JOIN entries link ON other = run
    WHERE +link.type = '{Type.SUPERSEDED}' AND +link.entry < i.entry
"""
LATE_MANIFESTS = f"""
    SELECT m.entry, run, grp {_LISTED}
    CROSS JOIN manifests m ON digest IN (implementation, workload, protocol, environment)
    WHERE artifacts AND +m.entry > i.entry
"""

# The events about some runs and their earlier states, whose retractions they inherit.
ABOUT_CHOSEN = f"""
    WITH RECURSIVE chosen(run) AS (
        SELECT run FROM ingests WHERE {{}} +entry < ?
        UNION SELECT subject FROM chosen CROSS JOIN entries ON other = run
        WHERE +type = '{Type.SUPERSEDED}'
    )
    SELECT entry, type FROM chosen CROSS JOIN entries ON subject = run
"""
OF_TYPE = """
    SELECT entry FROM entries WHERE type = ? AND subject IS NOT NULL AND entry >= ? AND entry < ?
    ORDER BY entry DESC
"""

# Tests of a row of `ingests`. Only a rerun gives a level that a bar, policy or compromise can move.
RERUN = _named_by("run", Type.RERUN)
# A compromised key's ingests go, and its corrections and bars cease to hold.
COMPROMISED = f"""
    signer = ? OR {_named_by("run", *reach.CORRECTIONS)} OR {_succeeds_another("run")}
    OR {_named_by("protocol", Type.BARRED)}
"""
