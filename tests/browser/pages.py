"""The pages that are checked in the browser, and the ledger that they show."""

from ledger import Ledger
from tests.support.story import write_story

# Each page's path, with the status that it answers. Names in braces come from `write_ledger`.
PAGES = {
    "/": 200,
    "/?q=triton": 200,
    "/runs/{run}": 200,
    "/runs/{run}/history": 200,
    "/groups/{group}": 200,
    "/records": 200,
    "/compare?run={run}&run={retracted}": 200,
    "/log": 200,
    "/log/{erased}": 200,
    "/log/99999": 404,
    "/disputes": 200,
    "/governance": 200,
    "/keys": 200,
    "/records?as_of=2001-01-01": 400,
}


def write_ledger(folder):
    story = write_story(folder / "ledger", folder)
    with Ledger(story.location) as book:
        return story._asdict() | {"group": book.view().show(story.run).group}
