"""Problem definitions and solutions, as SOL-ExecBench and FlashInfer-Bench write them."""

from typing import Annotated, Any, NamedTuple

import orjson
from pydantic import Field

from ledger.base.canonical import Json, digest, digest_bytes, present
from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.manifests.tokens import token
from ledger.sources.items import File
from ledger.sources.values import Foreign, clip, slug

_DTYPES = {"bfloat16": "bf16", "float16": "fp16", "float32": "fp32", "float8_e4m3fn": "fp8_e4m3"}
_COLLECTIONS = ("L1", "L2", "Quant", "FlashInfer-Bench")
_ROLES = {"var": "variable", "const": "constant", "expr": "derived"}


class _Axis(Foreign):
    type: Annotated[str, Field(pattern="^(var|const|expr)$")]
    value: int | None = None
    expression: str | None = None


class _Argument(Foreign):
    shape: list[int | str] | None = None
    dtype: str


class Definition(Foreign):
    name: str
    op_type: str | None = None
    description: str | None = None
    tags: list[str] | None = None
    axes: dict[str, _Axis]
    inputs: dict[str, _Argument]
    outputs: dict[str, _Argument]
    reference: str | None = None


class _SourceFile(Foreign):
    path: str
    content: str


class _Build(Foreign):
    language: str | None = None
    languages: list[str] | None = None
    entry_point: str | None = None


class _Solution(Foreign):
    name: str
    definition: str
    author: str | None = None
    spec: _Build
    sources: Annotated[list[_SourceFile], Field(min_length=1)]


class Solution(NamedTuple):
    name: str
    definition: str
    author: str | None
    spec: Json  # the part of an implementation's spec that the source determines
    file: File  # with all the code that was found, so it can be read again alone
    is_whole: bool  # whether every source has its code


def is_definition(document: Json) -> bool:
    return {"name", "axes", "inputs", "outputs"} <= document.keys()


def is_solution(document: Json) -> bool:
    return {"name", "definition", "sources"} <= document.keys()


def file_of(kind: Any, name: str, document: Json) -> File:
    """One spelling however it was saved. Keys keep their order: it is the order of arguments."""
    try:
        return File(clip(name), kind, orjson.dumps(document, option=orjson.OPT_INDENT_2) + b"\n")
    except TypeError as error:
        raise BadInput(f"the {kind} cannot be written as JSON: {error}") from None


def operation_of(definition: Definition, *, pin_reference: bool = False) -> Manifest:
    """`pin_reference` puts the reference code in the digest. KernelIndex leaves it out."""
    tags = [
        t for t in definition.tags or () if t not in _COLLECTIONS and not t.startswith("model:")
    ]
    reference: Json | None = None if definition.reference is None else {"language": "python"}
    if pin_reference and reference:
        # With no code to pin, only the name tells this problem from another of its shape.
        pinned = digest_bytes((definition.reference or definition.name).encode())
        reference["artifact"] = {"uri": pinned, "digest": pinned}
    spec = present(
        family=slug(definition.op_type or next(iter(tags), "uncategorized")),
        axes=keyed_by_token(
            {
                name: present(
                    role=_ROLES[axis.type],
                    type="integer",
                    value=axis.value if axis.type == "const" else None,
                    expression=axis.expression.lower() if axis.expression else None,
                )
                for name, axis in definition.axes.items()
            }
        ),
        inputs=[_argument(*item) for item in definition.inputs.items()],
        outputs=[_argument(*item) for item in definition.outputs.items()],
        semantics={"mutation": "none", "determinism": "unspecified"},
        reference=reference,
    )
    description = definition.description and clip(definition.description, 2000)
    name, title = slug(definition.name), clip(definition.name)
    return make_manifest("OperationSpec", name, spec, title=title, description=description or None)


def solution_of(document: Json) -> Solution:
    given = validated(_Solution, document)
    path, _, symbol = (given.spec.entry_point or "").partition("::")
    main = next((file for file in given.sources if file.path == path), given.sources[0])
    content = main.content.encode()
    language = given.spec.language or next(iter(given.spec.languages or ()), "unknown")
    tree = {"spec": document["spec"], "sources": {f.path: f.content for f in given.sources}}
    spec = {
        "projectRevision": {"treeDigest": digest(tree)},
        "callable": present(language=token(language), path=path or None, symbol=symbol or None),
        "source": present(
            contentDigest=digest_bytes(content),
            fileName=clip(main.path),
            sizeBytes=len(content) or None,
        ),
    }
    file = file_of("solution", f"{given.name}.json", document)
    is_whole = all(source.content for source in given.sources)
    return Solution(given.name, given.definition, given.author, spec, file, is_whole)


def input_dtypes(operation: Manifest) -> list[str]:
    return [kind["dtype"] for item in operation.spec["inputs"] if (kind := argument_type(item))]


def argument_type(argument: Json) -> Json:
    kind: Json = argument.get("tensor") or argument.get("scalar") or {}
    return kind


def keyed_by_token(members: dict[str, Any]) -> Json:
    result = {token(name): value for name, value in members.items()}
    if len(result) < len(members):
        raise BadInput(f"these names differ only in case or punctuation: {', '.join(members)}")
    return result


def _argument(name: str, argument: _Argument) -> Json:
    dtype = _DTYPES.get(argument.dtype, token(argument.dtype))
    if not argument.shape:
        return {"name": token(name), "scalar": {"dtype": dtype}}
    shape = [int(size) if str(size).isdecimal() else token(str(size)) for size in argument.shape]
    return {"name": token(name), "tensor": {"shape": shape, "dtype": dtype}}
