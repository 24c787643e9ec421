"""The pages. Each takes `as_of`, `observed_before` and `trust`."""

from ledger.server.pages import (
    best,
    browse,
    compare,
    disputes,
    entry,
    feed,
    group,
    keys,
    log,
    operation,
    records,
    run,
)

ROUTERS = [
    run.router,  # first, since it is asked for most
    best.router,
    browse.router,
    compare.router,
    disputes.router,
    entry.router,
    feed.router,
    group.router,
    keys.router,
    log.router,
    operation.router,
    records.router,
]
