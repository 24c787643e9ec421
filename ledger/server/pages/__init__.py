"""The pages. Each takes `as_of`, `observed_before` and `trust`."""

from ledger.server.pages import (
    browse,
    compare,
    disputes,
    entry,
    feed,
    group,
    keys,
    log,
    records,
    run,
)

ROUTERS = [
    run.router,  # first, since it is asked for most
    browse.router,
    compare.router,
    disputes.router,
    entry.router,
    feed.router,
    group.router,
    keys.router,
    log.router,
    records.router,
]
