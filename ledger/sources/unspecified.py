"""An operation of which its source gives only a name."""

from collections.abc import Iterable

from ledger.base.canonical import Json, digest

_LONGEST_EXPRESSION = 2000


def operation_spec(family: str, meaning: str, axes: Iterable[str] = ()) -> Json:
    """`meaning` is all that tells it from other operations of its family and axes."""
    return {
        "family": family,
        "axes": {axis: {"role": "variable", "type": "integer"} for axis in axes},
        "inputs": [{"name": "unspecified"}],
        "outputs": [{"name": "unspecified"}],
        "semantics": {
            "expression": meaning if len(meaning) <= _LONGEST_EXPRESSION else digest(meaning),
            "mutation": "none",
            "determinism": "unspecified",
        },
    }
