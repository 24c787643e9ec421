"""The passes of one implementation, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger.base.units import format_quantity

if TYPE_CHECKING:
    from projections import answers


def count_and_range(passes: answers.Passes, unit: str | None) -> str:
    """`4 passes, 90.1 µs to 91.3 µs`"""
    low, high = format_quantity(passes.low, unit), format_quantity(passes.high, unit)
    return f"{passes.count:,} passes, " + (f"all {low}" if low == high else f"{low} to {high}")
