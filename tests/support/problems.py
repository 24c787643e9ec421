"""One RMSNorm case in a folder of its own, for tests that change its files."""

import json
from pathlib import Path

from tests.support import DATA, TRACES, lines_of, write_lines

DEFINITION = json.loads((DATA / "rmsnorm/definition.json").read_text())
SOLUTION = json.loads((DATA / "rmsnorm/solutions/torch_eager.json").read_text())
CLAIM = lines_of(TRACES / "h100-card-a-pass-1.jsonl")[0]


def write_json(path, document):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(document))


def measured_again(line=CLAIM, *, second=1, **evaluation):
    """The same case on a later day."""
    later = {"timestamp": f"2026-12-25T09:00:{second:02}.{second:03}"}
    return line | {"evaluation": line["evaluation"] | later | evaluation}


def problem(folder, line=CLAIM, *, definition=DEFINITION, **solution):
    """Returns the path of the trace."""
    write_json(f"{folder}/definition.json", definition)
    write_json(f"{folder}/solution.json", SOLUTION | solution)
    return write_lines(f"{folder}/traces.jsonl", [line])
