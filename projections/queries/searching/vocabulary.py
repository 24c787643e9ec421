"""The words that a search knows without a ledger: dtypes, GPUs, languages and operations."""

import re
from typing import NamedTuple

from projections.queries.searching.phrases import tokens

_E4M3 = ("e4m3", "e4m3fn", "e4m3fnuz")
_E5M2 = ("e5m2", "e5m2fnuz")

DTYPES = {
    "bf16": ("bf16", "bfloat16"),
    "fp16": ("fp16", "float16", "f16"),
    "fp32": ("fp32", "float32", "f32"),
    "fp64": ("fp64", "float64", "f64"),
    "tf32": ("tf32", "tfloat32"),
    "fp8": ("fp8", "float8", "f8", "mxfp8", *_E4M3, *_E5M2),
    "fp8_e4m3": _E4M3,
    "fp8_e5m2": _E5M2,
    "mxfp8": ("mxfp8",),
    "fp4": ("fp4", "float4", "nvfp4", "mxfp4", "e2m1", "e2m1fn"),
    "nvfp4": ("nvfp4",),
    "mxfp4": ("mxfp4",),
    **{f"int{bits}": (f"int{bits}", f"i{bits}") for bits in (4, 8, 16, 32, 64)},
    **{f"uint{bits}": (f"uint{bits}", f"u{bits}") for bits in (4, 8, 16, 32, 64)},
}
"""Each dtype, and the tokens by which manifests name it or one of its kinds."""

_DTYPE_ALIASES = {
    "bf16": ("bfloat16", "bfloat"),
    "fp16": ("float16", "f16", "half"),
    "fp32": ("float32", "f32"),
    "fp64": ("float64", "f64", "double"),
    "tf32": ("tfloat32",),
    "fp8": ("float8", "f8"),
    "fp8_e4m3": ("e4m3", "e4m3fn", "fp8_e4m3fn", "float8_e4m3", "float8_e4m3fn"),
    "fp8_e5m2": ("e5m2", "float8_e5m2"),
    "fp4": ("float4", "e2m1", "fp4_e2m1"),
    **{f"int{bits}": (f"i{bits}",) for bits in (4, 8, 16, 32, 64)},
    **{f"uint{bits}": (f"u{bits}",) for bits in (4, 8, 16, 32, 64)},
}
_DTYPE_NAMED = {alias: name for name in DTYPES for alias in (name, *_DTYPE_ALIASES.get(name, ()))}


class Architecture(NamedTuple):
    family: str
    target: str  # as compilers and manifests name it
    models: tuple[str, ...]


ARCHITECTURES = (
    Architecture("volta", "sm_70", ("v100",)),
    Architecture("turing", "sm_75", ("t4",)),
    Architecture("ampere", "sm_80", ("a100", "a800", "a30")),
    Architecture("ampere", "sm_86", ("a10", "a10g", "a40", "a6000", "3080", "3090")),
    Architecture("ada", "sm_89", ("l4", "l20", "l40", "l40s", "4070", "4080", "4090")),
    Architecture("hopper", "sm_90", ("h100", "h200", "gh200", "h800", "h20")),
    Architecture("blackwell", "sm_100", ("b100", "b200", "gb200")),
    Architecture("blackwell", "sm_103", ("b300", "gb300")),
    Architecture("blackwell", "sm_120", ("5070", "5080", "5090")),
    Architecture("cdna2", "gfx90a", ("mi210", "mi250x")),
    Architecture("cdna3", "gfx942", ("mi300a", "mi300x", "mi325x")),
    Architecture("cdna4", "gfx950", ("mi350x", "mi355x")),
    Architecture("battlemage", "xe2", ("b50", "b60", "b70", "b580")),
)
GPU_MODELS = {model for each in ARCHITECTURES for model in each.models}
_FAMILIES = {each.family for each in ARCHITECTURES}
_TARGET = re.compile(r"sm ?([0-9]{2,3})[af]?|gfx[0-9]{2,4}[a-z]?")

LANGUAGES = {
    **{name: name for name in ("cuda", "triton", "python", "hip", "cutlass", "tilelang", "ptx")},
    **{name: name for name in ("cute", "helion", "mojo", "pallas", "sycl", "metal", "cpp")},
    "c++": "cpp",
}
LICENSES = ("apache", "mit", "bsd", "gpl", "lgpl", "agpl", "mpl", "isc", "unlicense", "cc0")

_SAME_OPERATION = (
    ("gemm", "matmul"),
    ("gemv", "matvec"),
    ("attention", "attn", "sdpa"),
    ("rope", "rotary"),
    ("conv", "convolution"),
    ("scan", "cumsum"),
)
_OTHER_OPERATIONS = ("rmsnorm", "layernorm", "softmax", "moe", "mlp", "sampling", "quantization")
OPERATIONS = {*_OTHER_OPERATIONS, *(name for names in _SAME_OPERATION for name in names)}

LABELS = ("dtype", "gpu", "arch", "op", "operation", "language", "license", "licence")
"""What people write before a word that needs no label, as in `dtype=bf16`."""

KNOWN_WORDS = {*OPERATIONS, *_FAMILIES, *LANGUAGES, *LICENSES, "bfloat"}
"""What a typing error may have meant, even if no name in the ledger holds it."""


def dtype_named(word: str) -> str | None:
    return _DTYPE_NAMED.get("_".join(tokens(word.lower().removeprefix("torch."))))


def architecture_named(word: str) -> str | None:
    """A family such as `hopper`, or a target: `sm90a` is `sm_90`."""
    name = " ".join(tokens(word))
    if target := _TARGET.fullmatch(name):
        return f"sm_{target[1]}" if target[1] else name
    name = "ada" if name in ("lovelace", "ada lovelace") else name.replace("cdna ", "cdna")
    return name if name in _FAMILIES else None


def architectures_of(product: str, stated: str | None) -> set[str]:
    """The families and targets of a GPU, by its name and by what its environment states."""
    words = set(tokens(product))
    found = words & _FAMILIES
    if stated:
        found.add(architecture_named(stated) or stated)
    for each in ARCHITECTURES:
        if each.target in found or words.intersection(each.models):
            found |= {each.family, each.target}
    return found


def is_license(word: str) -> bool:
    """`MIT` or `Apache-2.0`, but not a name such as `mit_han_lab`."""
    first, *rest = tokens(word)
    return first in LICENSES and (not rest or rest[0].isdigit())


def other_names(operation: str) -> tuple[str, ...]:
    same = next((names for names in _SAME_OPERATION if operation in names), ())
    return tuple(name for name in same if name != operation)
