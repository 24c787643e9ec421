"""Being witnessed: sending one committed checkpoint to all witnesses, and keeping what they sign.

No lock is held while a witness is awaited, so appends go on.
"""

from collections import defaultdict
from contextlib import suppress
from functools import partial

from ledger.base import times
from ledger.base.background import all_at_once
from ledger.base.errors import BadInput, LedgerError, NotAllowed, Unavailable
from ledger.base.strict import b64
from ledger.log import head_of
from ledger.opened.ledger import OpenLedger
from ledger.remote.witness import Accepted, CosignRequest, Declined, Disagrees, Reply
from ledger.reports import Collected, Dismissed, WitnessOutcome, WitnessReply
from ledger.signing.cosignature import Cosigner
from ledger.signing.note import only_lines_by
from ledger.store.alarms import Alarm
from ledger.store.append import Appender
from ledger.store.store import Store
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import prove_consistency
from ledger.witnessing.cosigned import cosigned_in
from ledger.witnessing.policy import ListedWitness, WitnessPolicy
from ledger.witnessing.quorum import is_ahead

SECONDS = 10.0  # for all witnesses together
_ROUNDS = 3
# What witnesses answer for an origin or a key that they lack. omniwitness's 500 is for a key.
_STRANGER = (403, 404, 500)


def collect(opened: OpenLedger, policy: WitnessPolicy, seconds: float = SECONDS) -> Collected:
    """If another host was quicker and that cost the quorum, its newer checkpoint is sent."""
    require_writer(opened)
    if not (urls := urls_of(policy)):
        raise BadInput("no witness in the policy has a URL, so none can be asked")
    for _ in range(_ROUNDS):
        collected = _Round(opened, policy).run(urls, seconds)
        is_overtaken = any(each.outcome == "overtaken" for each in collected.witnesses)
        if collected.quorum_met or not is_overtaken:
            break
    return collected


def dismiss(opened: OpenLedger) -> Dismissed:
    require_writer(opened)
    standing = opened.store.alarms.standing()
    for alarm in standing:
        opened.store.alarms.dismiss(alarm)
    return Dismissed(dismissed=[f"the witness {each.name} {each.cause}" for each in standing])


def require_writer(opened: OpenLedger) -> None:
    """Any other copy may rightly be behind the witnesses, and would only raise false alarms."""
    if isinstance(opened.source, Store):
        with suppress(NotAllowed):
            Appender(opened.store, opened.home).log_key(opened.store.facts())
            return
    raise NotAllowed(
        "witnesses can be asked only from a host that has the ledger's database and its log key. "
        "Other copies get their cosignatures from the ledger that they copy"
    )


def urls_of(policy: WitnessPolicy) -> dict[str, list[ListedWitness]]:
    """Several keys may share a URL, and then one request serves them all."""
    urls = defaultdict(list)
    for witness in policy.witnesses:
        if witness.url:
            _check_url(witness.name, witness.url)
            urls[witness.url.rstrip("/")].append(witness)
    return dict(urls)


def _check_url(name: str, url: str) -> None:
    """Not a rule of the policy's format, so a reader who asks no witness is spared it."""
    if not url.lower().startswith(("http://", "https://")):
        raise BadInput(f"the URL of the witness {name} must start with https:// or http://")
    if url.rstrip("/").endswith("/add-checkpoint"):
        raise BadInput(f"give the URL of the witness {name} without /add-checkpoint")


class _Round:
    def __init__(self, opened: OpenLedger, policy: WitnessPolicy) -> None:
        self._opened, self._store, self._policy = opened, opened.store, policy
        with self._store.session():
            self._keys = self._store.facts().ledger.verifiers
            self._note = only_lines_by(self._store.signed_checkpoint(), self._keys)
        self._head = Checkpoint.claimed_by(self._note)
        self._times: dict[Cosigner, int] = {}

    def run(self, urls: dict[str, list[ListedWitness]], seconds: float) -> Collected:
        head, policy = self._head, self._policy
        prove = partial(prove_consistency, size=head.size, read=head.proven(self._store.hashes))
        request = CosignRequest(self._note, head.size, prove)

        def ask(url: str, old: int) -> Reply | Unavailable:
            try:
                return request.send(url, old, seconds)
            except Unavailable as error:
                return error

        asking = {url: partial(ask, url, self._hint(urls[url])) for url in urls}
        replies: dict[ListedWitness, WitnessReply] = {}
        for url, reply in all_at_once(asking, seconds):
            replies |= {witness: self._judge(witness, reply) for witness in urls[url]}
        alarm = self._store.alarm()
        return Collected(
            origin=head.origin,
            size=head.size,
            root=b64(head.root),
            witnesses=[replies.get(each) or _unheard(each) for each in policy.witnesses],
            quorum_met=policy.quorum is None or policy.met_by(self._times) is not None,
            alarm=str(alarm) if alarm else None,
        )

    def _hint(self, witnesses: list[ListedWitness]) -> int:
        """From the database, so that it also knows what other hosts have sent."""
        kept = self._store.cosignatures
        return max(kept.last_size(each.cosigner, self._head.size) for each in witnesses)

    def _judge(self, witness: ListedWitness, reply: Reply | Unavailable) -> WitnessReply:
        match reply:
            case Accepted(body):
                return self._keep(witness, body)
            case Disagrees(size):
                return self._disagreement(witness, size)
            case Declined():
                return _reply(witness, "refused", self._explained(reply))
            case _:
                return _reply(witness, "failed", str(reply))

    def _keep(self, witness: ListedWitness, body: bytes) -> WitnessReply:
        """A time in the future would stay the latest, and make a stale log look fresh."""
        valid = list(cosigned_in(body, self._note, self._head.size, witness.cosigner))
        timely = [each for each in valid if not is_ahead(each)]
        if not valid:
            return _reply(witness, "failed", "its answer holds no valid cosignature by its key")
        if not timely:
            return _reply(witness, "failed", "its cosignature is dated in the future")
        self._store.cosignatures.keep(timely)
        self._store.alarms.lift(str(witness.cosigner), self._head.size)
        time = self._times[witness.cosigner] = max(each.time for each in timely)
        return _reply(witness, "cosigned", None, times.iso(time * 1000))

    def _disagreement(self, witness: ListedWitness, theirs: int) -> WitnessReply:
        ours = self._head.size
        if theirs > ours and theirs <= (ours := self._size_now(theirs)):
            cause = f"another host has already sent it tree size {theirs:,}"
            return _reply(witness, "overtaken", cause)
        alarm = Alarm(str(witness.cosigner), witness.name, theirs, ours, times.now())
        if self._store.alarms.sound(alarm):
            return _reply(witness, "alarm", f"it {alarm.cause}")
        return _reply(witness, "refused", f"it {alarm.cause}; that alarm was dismissed")

    def _size_now(self, wanted: int) -> int:
        """A quicker host has written to this database, or else to the published place."""
        if head_of(self._store).size < wanted:
            with suppress(LedgerError):
                self._opened.catch_up()
        return head_of(self._store).size

    def _explained(self, refusal: Declined) -> str:
        answered = f"it answered {refusal.status}{refusal.said and ': '}{refusal.said}"
        if refusal.status == 429:
            return f"{answered}. It is busy, or was asked too often"
        if 300 <= refusal.status < 400:
            return f"{answered}. Redirects are not followed; correct its URL in the policy"
        if refusal.status not in _STRANGER:
            return answered
        if len(self._keys) > 1 and refusal.status != 404:
            return (
                f"{answered}. The log key was rotated, and it may know only an earlier one; "
                f"ask its operator to add {self._keys[-1]}"
            )
        return f"{answered}. It may not know this log; ask its operator to add {self._keys[-1]}"


def _unheard(witness: ListedWitness) -> WitnessReply:
    if witness.url:
        return _reply(witness, "failed", "it gave no answer in time")
    return _reply(witness, "not_asked", "the policy gives no URL for it")


def _reply(
    witness: ListedWitness, outcome: WitnessOutcome, cause: str | None, time: str | None = None
) -> WitnessReply:
    vkey = str(witness.cosigner)
    return WitnessReply(name=witness.name, vkey=vkey, outcome=outcome, time=time, cause=cause)
