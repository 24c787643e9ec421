"""Who computes it: projects, and revisions of their implementations."""

from typing import Annotated, Literal

from pydantic import Field

from ledger.base.model import (
    Count,
    Digest,
    Strict,
    Text100,
    Text200,
    Text500,
    Text1000,
    Text2000,
    Token,
)
from ledger.manifests.fields import Commit, Document, Name, SortedSet


class Host(Strict):
    kind: Literal["github", "huggingface", "gitlab", "other"]
    id: Text200


class Package(Strict):
    ecosystem: Token
    name: Text200


class Project(Strict):
    name: Text200
    kind: Literal["library", "individual", "vendor"] | None = None
    repository: Text2000 | None = None
    homepage: Text2000 | None = None
    host: Host | None = None
    packages: list[Package] | None = None


class SoftwareProject(Document):
    kind: Literal["SoftwareProject"]
    spec: Project


class ProjectRevision(Strict):
    repository: Text2000 | None = None
    commit: Commit | None = None
    version: Text100 | None = None
    tree_digest: Digest | None = None


class OperationRef(Strict):
    spec_digest: Digest


class EntryPoint(Strict):
    language: Token
    path: Text500 | None = None
    symbol: Text200 | None = None
    interface: Token | None = None


class Support(Strict):
    hardware_architectures: Annotated[list[Token], SortedSet]
    products_tested: Annotated[list[Text100], SortedSet] | None = None
    axes: Annotated[list[Text200], SortedSet] | None = None
    dtypes: Annotated[list[Token], SortedSet]
    layouts: Annotated[list[Annotated[str, Field(max_length=50)]], SortedSet] | None = None


class SourceFile(Strict):
    content_digest: Digest
    file_name: Text200 | None = None
    size_bytes: Count | None = None


class Install(Strict):
    kind: Literal["git", "pip", "package", "container", "source"]
    repository: Text2000 | None = None
    commit: Commit | None = None
    package: Text200 | None = None
    version: Text100 | None = None
    command: Text1000 | None = None


class BuildVariant(Strict):
    name: Name
    install: Install
    requirements: dict[Token, Text200] | None = None


class LicenceEvidence(Strict):
    path: Text500
    digest: Digest | None = None


class Licensing(Strict):
    declared: Text200 | None = None
    concluded: Text200 | None = None
    evidence: LicenceEvidence | None = None


class Implementation(Strict):
    project_revision: ProjectRevision
    operation: OperationRef
    callable: EntryPoint
    support: Support
    source: SourceFile | None = None
    build_variants: list[BuildVariant] | None = None
    licensing: Licensing


class ImplementationRevision(Document):
    kind: Literal["ImplementationRevision"]
    spec: Implementation
