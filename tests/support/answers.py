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
