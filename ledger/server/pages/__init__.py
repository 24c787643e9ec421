"""The pages. Each takes `as_of`, `observed_before` and `trust`."""

from ledger.server.pages import (
    best,
    browse,
    compare,
    disputes,
    entrant,
    entry,
    feed,
    gpu,
    group,
    keys,
    log,
    operation,
    records,
    run,
    standings,
)

ROUTERS = [
    run.router,  # first, since it is asked for most
    best.router,
    browse.router,
    compare.router,
    disputes.router,
    entrant.router,
    entry.router,
    feed.router,
    gpu.router,
    group.router,
    keys.router,
    log.router,
    operation.router,
    records.router,
    standings.router,
]
