"""A program that was written against a release keeps working in every later one."""

from pathlib import Path

from tests.releases import surface

RELEASED = Path(__file__).with_name("released.txt")


def test_every_released_name_argument_option_route_and_field_is_still_there():
    released = set(RELEASED.read_text().splitlines())
    assert released - set(surface.lines()) == set()
