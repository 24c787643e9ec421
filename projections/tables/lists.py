"""Giving a query a list of any length as one parameter, since SQLite limits their number."""

from collections.abc import Iterable

import orjson

AMONG = "IN (SELECT value FROM json_each(?))"
"""As in `f"run {AMONG}"`, with a `json_list` as the parameter."""


def json_list(values: Iterable[object]) -> str:
    return orjson.dumps(list(values)).decode()
