"""What witnesses said, as an answer and in the words that a citation shares with every page."""

from ledger.base import times
from ledger.base.wording import and_list
from ledger.witnessing.policy import WitnessPolicy
from ledger.witnessing.quorum import QuorumMet
from projections.answers import Cosignature, Witnessed

_NAMED = 6  # witnesses in one sentence


def witnessed(met: QuorumMet | None, policy: WitnessPolicy | None) -> Witnessed | None:
    if met is None:
        return None
    return Witnessed(
        size=met.size,
        time=_iso(met.time),
        chosen_by="policy" if policy else "ledger",
        cosignatures=[
            Cosignature(witness=each.witness.name, vkey=str(each.witness), time=_iso(each.time))
            for each in met.cosigned
        ],
    )


def existed_by(said: Witnessed) -> str:
    """Such as `2026-07-01 12:00:00 UTC, on the word of a and b (a quorum of the policy)`."""
    in_time = [each for each in said.cosignatures if each.time <= said.time]
    later = [each for each in said.cosignatures if each.time > said.time]
    others = f", and later of {names(later)}" if later else ""
    return f"{moment(said)}, on the word of {names(in_time)}{others} ({whose_choice(said)})"


def age(said: Witnessed) -> int:
    """In seconds. A witness's clock may be a little ahead."""
    return max(0, (times.now() - times.instant_of(said.time)) // 1000)


def moment(said: Witnessed) -> str:
    return said.time[:19].replace("T", " ") + " UTC"


def whose_choice(said: Witnessed) -> str:
    if said.chosen_by == "policy":
        return "a quorum of the witness policy"
    return f"{'witnesses' if len(said.cosignatures) > 1 else 'a witness'} that the ledger chose"


def names(cosignatures: list[Cosignature]) -> str:
    named = [each.witness for each in cosignatures[:_NAMED]]
    if more := len(cosignatures[_NAMED:]):
        named.append(f"{more} more")
    return and_list(named)


def _iso(seconds: int) -> str:
    return times.iso(seconds * 1000)
