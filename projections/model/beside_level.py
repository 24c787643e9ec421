"""The fields that go with a level in any answer.

A level alone can flatter a run. So an answer also gives the tally of its reruns, its caveats, and
the trust file by which it was judged.
"""

from typing import TypedDict

from projections.answers import Tally, TrustFile
from projections.model import caveats
from projections.model.evidence import Caveat
from projections.model.run import Run
from projections.model.view import View


class Doubts(TypedDict, total=False):
    tally: Tally | None
    caveats: list[Caveat]


def doubts(run: Run) -> Doubts:
    return Doubts(tally=tally(run), caveats=caveats.kinds(run)) if run.reruns else Doubts()


def tally(run: Run) -> Tally | None:
    counted = run.tally
    return Tally(agree=counted.agree, of=counted.of) if counted.of else None


def trust(view: View) -> TrustFile | None:
    standard = view.standard
    if not standard.from_trust_file:
        return None
    runners = None if standard.runners is None else sorted(standard.runners)
    return TrustFile(runners=runners, tolerance=standard.tolerance, typed=standard.typed)
