"""GPU names, which every source spells its own way."""

from functools import lru_cache

from ledger.base import characters

_BRANDS = {
    "nvidia": "nvidia",
    "geforce": "nvidia",
    "tesla": "nvidia",
    "amd": "amd",
    "instinct": "amd",
    "radeon": "amd",
    "intel": "intel",
}
_ARCHITECTURES = {"b200": "sm_100", "h100": "sm_90", "h200": "sm_90", "a100": "sm_80"}


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    return tuple(characters.words(characters.fold(name)))


def names_gpu(words: str, product: str) -> bool:
    """Whether a filter selects a product: `h100` selects `NVIDIA H100 PCIe`, `a10` no A100."""
    return set(_words(words)) <= set(_words(product))


def same_gpu(one: str, other: str) -> bool:
    """Whether two names are of one model, and neither contradicts the other."""
    a, b = ([word for word in _words(name) if word not in _BRANDS] for name in (one, other))
    if not a or not b:
        return _words(one) == _words(other)
    return _model(a) == _model(b) and (set(a) <= set(b) or set(b) <= set(a))


def names_a_model(product: str) -> bool:
    """False for what some drivers report, such as `AMD Radeon Graphics`."""
    return characters.has_digit(product)


def real_name(reported: str | None, declared: str | None) -> str | None:
    """What was declared, unless the file itself names another model."""
    if not reported or not declared or reported == declared:
        return declared or reported
    if names_a_model(reported) and not same_gpu(reported, declared):
        return reported
    return declared


def vendor_of(product: str) -> str:
    return next((_BRANDS[word] for word in _words(product) if word in _BRANDS), "unknown")


def architecture_of(product: str) -> str:
    return next((_ARCHITECTURES[w] for w in _words(product) if w in _ARCHITECTURES), "unknown")


def _model(words: list[str]) -> str:
    return next((word for word in words if names_a_model(word)), words[0])
