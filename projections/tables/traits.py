"""What a manifest says that people search by: sizes, dtypes, family, language and licence.

Snapshots hold these too, and must replay in every release. So a trait keeps its values for good.
"""

from typing import NamedTuple

from ledger.base.canonical import Json


class Traits(NamedTuple):
    family: str | None = None
    language: str | None = None
    license: str | None = None
    architecture: str | None = None
    axes: dict[str, int] | None = None
    dtypes: list[str] | None = None
    shapes: list[str] | None = None


def traits_of(kind: str, spec: Json) -> Traits:
    match kind:
        case "ImplementationRevision":
            licensing = spec["licensing"]
            return Traits(
                language=_known(spec["callable"]["language"]),
                license=_known(licensing.get("concluded")) or _known(licensing.get("declared")),
            )
        case "WorkloadCase":
            tensors = spec["tensors"].values()
            shapes = {"x".join(map(str, tensor["shape"])) for tensor in tensors}
            dtypes = _dtypes([tensor["dtype"] for tensor in tensors])
            return Traits(axes=spec["axes"], dtypes=dtypes, shapes=sorted(shapes))
        case "WorkloadSuite":
            return Traits(axes=_shared_axes(spec["cases"]))
        case "OperationSpec":
            arguments = [*spec["inputs"], *spec["outputs"]]
            dtypes = _dtypes([each["tensor"]["dtype"] for each in arguments if "tensor" in each])
            return Traits(family=spec["family"], axes=_constant_axes(spec["axes"]), dtypes=dtypes)
        case "ExecutionEnvironment":
            return Traits(architecture=_known(spec["hardware"].get("architecture")))
        case "ServingConfiguration":
            return Traits(dtypes=_dtypes([spec.get("dtype"), spec.get("quantization")]))
    return Traits()


def _known(name: str | None) -> str | None:
    """None for the words that manifests use in place of a blank. NOASSERTION is SPDX's."""
    return None if name in ("unknown", "unspecified", "NOASSERTION") else name


def _dtypes(names: list[str | None]) -> list[str]:
    return sorted({name for name in names if name and _known(name)})


def _constant_axes(axes: Json) -> dict[str, int]:
    return {
        name: axis["value"]
        for name, axis in axes.items()
        if axis["role"] == "constant" and "value" in axis
    }


def _shared_axes(cases: list[Json]) -> dict[str, int]:
    """A suite's one value covers all its cases, so it has only the sizes on which they agree."""
    return {
        name: size
        for name, size in cases[0]["axes"].items()
        if all(case["axes"].get(name) == size for case in cases)
    }
