"""What every answer is made of."""

from pydantic import BaseModel, ConfigDict


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")


class TrustFile(Answer):
    """The reader's trust file, by which an answer's levels and flags were computed."""

    runners: list[str] | None = None  # fingerprints
    tolerance: float | None = None
    typed: bool = True


class Tally(Answer):
    """How many of the reruns that count agree, whether or not they are a runner's latest."""

    agree: int
    of: int


class Signer(Answer):
    key: str
    fingerprint: str
    name: str | None
    role: str | None


class Source(Answer):
    source: str
    name: str
    url: str | None = None
    licence: str | None = None
    credit: str | None = None
    terms: str | None = None
