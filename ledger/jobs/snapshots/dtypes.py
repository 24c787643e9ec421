"""The dtypes of a workload that was read from a table, and so lists no tensors.

Such a workload keeps its settings only in its title, as in `gemm · n=4, dtype=torch.float16`.
The spellings below are part of layout 2. A new one would change rows, and fail old replays.
"""

import re

_SPELLINGS = {
    "bf16": ("bfloat16",),
    "tf32": ("tfloat32",),
    **{f"fp{bits}": (f"float{bits}", f"f{bits}") for bits in (4, 8, 16, 32, 64)},
    "fp8_e4m3": ("float8_e4m3fn", "float8_e4m3", "e4m3"),
    "fp8_e5m2": ("float8_e5m2", "e5m2"),
    "mxfp8": (),
    "mxfp4": (),
    "nvfp4": (),
    **{f"int{bits}": (f"i{bits}",) for bits in (4, 8, 16, 32, 64)},
    **{f"uint{bits}": (f"u{bits}",) for bits in (4, 8, 16, 32, 64)},
}
_NAMED = {word: dtype for dtype, others in _SPELLINGS.items() for word in (dtype, *others)}
_VALUE_OF_A_SETTING = re.compile(r"=(?:torch\.)?([a-z0-9_]+)(?=, |$)")


def in_title(title: str) -> list[str]:
    """Each dtype that is the whole value of a setting, whatever the setting is called."""
    values = _VALUE_OF_A_SETTING.findall(title.lower())
    return sorted({_NAMED[value] for value in values if value in _NAMED})
