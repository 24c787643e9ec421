"""Barring a protocol, and lifting a bar."""

from tests.corpus.generate import events as e
from tests.corpus.generate.cases import Cases

cases = Cases()
rule, valid, invalid = cases.rule, cases.valid, cases.invalid

JANUARY, FEBRUARY, MARCH = (f"2026-0{month}-01T00:00:00.000Z" for month in "123")
OTHER = "sha256:" + "1" * 64
SECOND_MAINTAINER = e.grant(e.NEWCOMER, "maintainer")
SAME_SPAN, NO_BAR, LIFTED = "already bars the protocol", "is not a bar on", "already lifted"

rule("Only a maintainer bars a protocol or lifts a bar.")
valid("barred-and-lifted", e.bar(), e.lift())
for key in (e.IMPORTER, e.RUNNER, e.CONTRIBUTOR, e.STRANGER):
    invalid(f"barred-by-{key.name}", "needs the role", e.bar(key=key))
    invalid(f"lifted-by-{key.name}", "needs the role", e.bar(), e.lift(key=key))

rule("The subject of a bar, and of a lifting, is its protocol.")
invalid("bar-of-other-subject", "subject", e.bar().but(statement=e.ORIGIN_SUBJECT))
invalid("lifting-of-other-subject", "subject", e.bar(), e.lift().but(statement=e.ORIGIN_SUBJECT))

rule("A bar has `protocol` and `text`. A lifting has those and `bar`.")
for event in (e.bar(), e.lift()):
    invalid(f"{event.type}-without-text", "text: this field", event.saying(text=...))
    invalid(f"{event.type}-without-protocol", "protocol: this field", event.saying(protocol=...))
    invalid(f"{event.type}-of-no-digest", "protocol: expected", event.saying(protocol=OTHER[:-1]))
invalid("bar-with-unknown-member", "start: unknown field", e.bar().saying(start=JANUARY))
invalid("lifting-without-bar", "bar: this field", e.bar(), e.lift(...))
invalid("lifting-of-negative-entry", "bar: ", e.lift(-1))
invalid("lifting-with-span", "until: unknown field", e.bar(), e.lift().saying(until=MARCH))

rule("`from` and `until` have the form of `recordedAt`, and are real times from year 1 on.")
valid("span-widest", e.bar("0001-01-01T00:00:00.000Z", "9999-12-31T23:59:59.999Z"))
valid("span-open-at-one-end", e.bar(start=JANUARY), e.bar(until=JANUARY))
for name, time in {
    "without-milliseconds": "2026-01-01T00:00:00Z",
    "with-microseconds": "2026-01-01T00:00:00.000000Z",
    "with-offset": "2026-01-01T00:00:00.000+00:00",
    "with-newline": JANUARY + "\n",
    "at-hour-24": "2026-01-01T24:00:00.000Z",
    "at-leap-second": "2016-12-31T23:59:60.000Z",
    "on-no-day": "2026-02-29T00:00:00.000Z",
    "in-year-0": "0000-01-01T00:00:00.000Z",
    "as-number": 0,
}.items():
    invalid(f"from-{name}", "from: ", e.bar(start=time))
    invalid(f"until-{name}", "until: ", e.bar(until=time))

rule("`from` is earlier than `until`.")
valid("span-shortest", e.bar(JANUARY, "2026-01-01T00:00:00.001Z"))
invalid("span-empty", "must be earlier", e.bar(JANUARY, JANUARY))
invalid("span-backwards", "must be earlier", e.bar(MARCH, JANUARY))

rule("No bar in force on the protocol has the same span. The protocol need not be known.")
invalid("barred-twice", SAME_SPAN, e.bar(), e.bar())
invalid("barred-twice-for-a-span", SAME_SPAN, e.bar(JANUARY, MARCH), e.bar(JANUARY, MARCH))
valid("spans-nested", e.bar(), e.bar(JANUARY, MARCH), e.bar(JANUARY, FEBRUARY))
valid("same-span-of-other-protocol", e.bar(), e.bar(protocol=OTHER))
valid("barred-after-lifting", e.bar(), e.lift(), e.bar())
VOID_BAR = (SECOND_MAINTAINER, e.bar(key=e.NEWCOMER), e.void(e.NEWCOMER))
valid("barred-after-voiding", *VOID_BAR, e.bar())
VOID_LIFTING = (e.bar(), SECOND_MAINTAINER, e.lift(key=e.NEWCOMER), e.void(e.NEWCOMER))
invalid("barred-after-void-lifting", SAME_SPAN, *VOID_LIFTING, e.bar())
REVOKED = (SECOND_MAINTAINER, e.bar(key=e.NEWCOMER), e.revoke(e.NEWCOMER))
invalid("barred-after-plain-revocation", SAME_SPAN, *REVOKED, e.bar())

rule("`bar` is an unvoided bar on that protocol.")
invalid("lifting-of-no-bar", NO_BAR, e.bar(), e.lift(5))
invalid("lifting-itself", NO_BAR, e.lift())
invalid("lifting-of-lifting", NO_BAR, e.bar(), e.lift(), e.lift(e.NEXT + 1))
invalid("lifting-for-other-protocol", NO_BAR, e.bar(), e.lift(protocol=OTHER))
invalid("lifting-of-void-bar", NO_BAR, *VOID_BAR, e.lift(e.NEXT + 1))
valid("lifting-of-revoked-keys-bar", *REVOKED, e.lift(e.NEXT + 1))

rule("`bar` is not lifted by an unvoided entry. A lifting leaves other bars in force.")
invalid("lifted-twice", LIFTED, e.bar(), e.lift(), e.lift())
invalid("lifted-twice-around-a-new-bar", LIFTED, e.bar(), e.lift(), e.bar(), e.lift())
valid("lifted-after-void-lifting", *VOID_LIFTING, e.lift())
invalid("lifted-twice-after-void-lifting", LIFTED, *VOID_LIFTING, e.lift(), e.lift())
valid("lifted-one-by-one", e.bar(), e.bar(JANUARY), e.lift(), e.lift(e.NEXT + 1))
invalid("other-bar-stays", SAME_SPAN, e.bar(), e.bar(JANUARY), e.lift(), e.bar(JANUARY))

rule("A bar makes no other entry invalid.")
valid("used-while-barred", e.bar(), e.ingest(), e.typed(), e.attest(), e.retract(), e.reinstate())
