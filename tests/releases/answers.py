import orjson

from ledger import Filters
from tests.support.answers import every_answer


def every_answer_of_1_1(view):
    """Those of release 1.0, and the questions that release 1.1 added, as JSON text."""
    answers = orjson.loads(every_answer(view))
    sources = sorted({run["source"] for run in answers["runs"]})
    added = {
        "best": view.best(),
        "nearest": view.best(Filters(words="rmsnorm rows=100")),
        "standings": {source: view.standings(source) for source in sources},
        "news": view.news(),
        "governance": view.governance(),
        "findings": view.findings(),
    }
    return orjson.dumps(answers | added, default=vars).decode()
