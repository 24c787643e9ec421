"""The sizes of an operation's axes, some of which are expressions over the others."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from ledger.base.canonical import MAX_INTEGER
from ledger.base.errors import BadInput
from ledger.manifests.identity import Manifest

_SIGNS: dict[type, Callable[[Any], Any]] = {ast.UAdd: operator.pos, ast.USub: operator.neg}
_LARGEST_POWER = 64
_LONGEST_CHAIN = 32  # of axes that each depend on the next; a cycle reaches it too


def _power(base: float, exponent: float) -> Any:
    """Bounded, since a few characters such as 9**9**9 would otherwise compute for hours."""
    if abs(exponent) > _LARGEST_POWER or abs(base) > MAX_INTEGER:
        raise OverflowError
    return base**exponent


_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}


class Axes:
    def __init__(self, operation: Manifest, given: dict[str, int]) -> None:
        """`given` has a workload's variable axes."""
        self._operation, self._sizes = operation, dict(given)

    def size(self, dimension: int | str, depth: int = 0) -> int:
        if isinstance(dimension, int):
            return dimension
        if dimension not in self._sizes:
            self._sizes[dimension] = self._computed(dimension, depth)
        return self._sizes[dimension]

    def _computed(self, name: str, depth: int) -> int:
        axis = self._operation.spec["axes"].get(name, {})
        if "value" in axis:
            return int(axis["value"])
        if "expression" not in axis or depth > _LONGEST_CHAIN:
            title = self._operation.title
            raise BadInput(f"workload.axes: no value for the axis {name!r} of {title}")
        try:
            tree = ast.parse(axis["expression"].strip(), mode="eval").body
            value = self._evaluate(tree, _arithmetic_for(tree), depth)
            if value == int(value) and abs(value) <= MAX_INTEGER:
                return int(value)
        except (SyntaxError, ArithmeticError, KeyError, TypeError, ValueError):
            pass
        raise BadInput(f"the axis {name!r}: cannot compute {axis['expression']!r} as a size")

    def _evaluate(self, node: ast.expr, arithmetic: dict[type, Any], depth: int) -> Any:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name):
                return self.size(name, depth + 1)
            case ast.UnaryOp(op=sign, operand=operand):
                return _SIGNS[type(sign)](self._evaluate(operand, arithmetic, depth))
            case ast.BinOp(left=left, op=sign, right=right):
                operands = (self._evaluate(side, arithmetic, depth) for side in (left, right))
                return arithmetic[type(sign)](*operands)
        raise SyntaxError


def _arithmetic_for(tree: ast.expr) -> dict[type, Any]:
    """SOL-ExecBench divides exactly, and then wants a whole number: 3 / 2 * 2 is 3.

    Release 1.0 rounded each quotient down, which gives 2. Sizes are part of a workload's digest,
    so the expressions that it could read, with no power or sign, keep that rule. Otherwise their
    runs would be added again, in new groups.
    """
    if any(isinstance(node, (ast.Pow, ast.UnaryOp)) for node in ast.walk(tree)):
        return _ARITHMETIC
    return _ARITHMETIC | {ast.Div: operator.floordiv}
