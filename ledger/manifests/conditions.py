"""How and where it is measured: protocols and environments."""

from typing import Literal

from ledger.base.model import (
    Count,
    Digest,
    Natural,
    Positive,
    Strict,
    Text100,
    Text200,
    Text500,
    Text1000,
    Text2000,
    Token,
)
from ledger.manifests.fields import Commit, Document, Duration


class Harness(Strict):
    name: Text200
    version: Text100 | None = None
    repository: Text2000 | None = None
    commit: Commit | None = None


class Method(Strict):
    timer: Token
    synchronization: Token | None = None
    compile_included: bool | None = None
    setup_included: bool | None = None
    warmup_iterations: Natural | None = None
    warmup_duration: Duration | None = None
    measured_iterations: Count | None = None
    samples: Count | None = None
    input_regeneration: Token | None = None
    outlier_policy: Text500 | None = None
    primary_statistic: Token


class CorrectnessCheck(Strict):
    reference: Text500
    comparator: Token


class DevicePolicy(Strict):
    clocks_locked: bool | None = None
    power_limit_watts: Positive | None = None
    persistence_mode: bool | None = None


class Comparability(Strict):
    family: Token
    notes: Text1000 | None = None


class Protocol(Strict):
    harness: Harness
    measurement: Method
    correctness: CorrectnessCheck | None = None
    device_policy: DevicePolicy | None = None
    comparability: Comparability | None = None


class BenchmarkProtocol(Document):
    kind: Literal["BenchmarkProtocol"]
    spec: Protocol


class Hardware(Strict):
    vendor: Token
    product: Text200
    architecture: Token
    form_factor: Text100 | None = None
    memory_bytes: Count | None = None
    count: Count | None = None
    interconnect: Text200 | None = None


class Framework(Strict):
    name: Token
    version: Text100


class Software(Strict):
    operating_system: Text200 | None = None
    kernel: Text200 | None = None
    driver: Text100 | None = None
    cuda_toolkit: Text100 | None = None
    compiler: Text200 | None = None
    framework: Framework | None = None
    libraries: dict[Token, Text100] | None = None


class Settings(DevicePolicy):
    ecc_enabled: bool | None = None
    environment_variables: dict[Text200, Text500] | None = None


class Environment(Strict):
    hardware: Hardware
    software: Software
    settings: Settings | None = None
    image_digest: Digest | None = None


class ExecutionEnvironment(Document):
    kind: Literal["ExecutionEnvironment"]
    spec: Environment
