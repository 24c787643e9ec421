import orjson


def every_answer(view):
    """All that a view can be asked, as JSON text."""
    runs = list(view.runs())
    digests = [run.digest for run in runs]
    answers = {
        "status": view.status(),
        "policy": view.policy(),
        "sources": view.sources(),
        "keys": view.keys(),
        "runs": runs,
        "records": list(view.records(retracted=True)),
        "disputes": view.disputes(closed=True),
        "queue": view.queue(),
        "diff": view.diff(1),
        "log": list(view.log()),
        **{
            ask: [getattr(view, ask)(run) for run in digests]
            for ask in ("show", "history", "rank", "cite")
        },
    }
    return orjson.dumps(answers, default=vars).decode()


def assert_holds(now, then, path=""):
    """A later release may add fields and reword its prose, and nothing else."""
    if isinstance(then, dict):
        for field, value in then.items():
            is_prose = field in ("text", "summary", "markdown", "bibtex") and isinstance(value, str)
            may_differ = is_prose or field in ("age_days", "clock_warning")  # they read the clock
            assert_holds(now[field], now[field] if may_differ else value, f"{path}.{field}")
    elif isinstance(then, list):
        for n, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{path}[{n}]")
    else:
        assert now == then, path
