"""What every answer is made of."""

import orjson
from pydantic import BaseModel, ConfigDict


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")


class TrustFile(Answer):
    """The reader's trust file, by which an answer's levels and flags were computed."""

    runners: list[str] | None = None  # fingerprints
    tolerance: float | None = None
    typed: bool = True

    def as_text(self) -> str:
        """A trust file that asks for the same. JSON spells these values as TOML does."""
        values = self.model_dump(exclude_none=True)
        return "\n".join(f"{key} = {orjson.dumps(value).decode()}" for key, value in values.items())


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
