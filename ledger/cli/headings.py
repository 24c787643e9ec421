"""Headings in `--help`, which keep a command's own options apart from those that it shares."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import click


class HeadedOption(click.Option):
    def __init__(self, *args: Any, heading: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.heading = heading


def under(heading: str) -> Callable[..., Any]:
    """`click.option`, for options that are listed under this heading."""
    return partial(click.option, cls=HeadedOption, heading=heading)


def write_options(
    parameters: Iterable[click.Parameter], ctx: click.Context, formatter: click.HelpFormatter
) -> None:
    """The options that have no heading come first, and then each heading's."""
    sections: dict[str, list[tuple[str, str]]] = {"Options": []}
    for option in parameters:
        if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
            heading = option.heading if isinstance(option, HeadedOption) else "Options"
            sections.setdefault(heading, []).append(row)
    for heading, rows in sections.items():
        with formatter.section(heading):
            formatter.write_dl(rows)
