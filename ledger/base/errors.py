"""The ways a request can fail. Each class has its exit code; messages are written for users."""


class LedgerError(Exception):
    """The base of every error that the ledger raises on purpose.

    Its message names the cause. `exit_code` is what the command line would exit with.
    """

    exit_code = 2

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle would call the class with `args`, which is not what every subclass takes."""
        return _without_init, (type(self), self.args), vars(self)


def _without_init(kind: type[LedgerError], args: tuple[object, ...]) -> LedgerError:
    return kind.__new__(kind, *args)


class VerificationFailed(LedgerError):
    """Something signed, hashed or stored is not what it claims to be."""

    exit_code = 1


class BadInput(LedgerError):
    """A file, argument or event is malformed, or makes no sense for this ledger."""

    exit_code = 2

    def __init__(self, *args: object, command_advice: str = "") -> None:
        """Make the error.

        Args:
            args: The message.
            command_advice: Advice that cites a command or an option. Web pages leave it out.
        """
        super().__init__(*args)
        self.command_advice = command_advice

    def __str__(self) -> str:
        return "; ".join(filter(None, [self.without_command_advice, self.command_advice]))

    @property
    def without_command_advice(self) -> str:
        """The message for someone who is not at a command line."""
        return super().__str__()


class NotFound(BadInput):
    """A name matches nothing in the ledger."""


class NotAllowed(LedgerError):
    """The key, or this copy of the ledger, may not do that."""

    exit_code = 3


class Unavailable(LedgerError):
    """The ledger cannot be reached, read or written now."""

    exit_code = 4


class Outdated(Unavailable):
    """The ledger changed after a write was planned. Plan it again."""


class TooNew(Unavailable):
    """A later release wrote this. It is refused, because skipping it could change an answer."""

    def __init__(self, what: str) -> None:
        super().__init__(what)

    def __str__(self) -> str:
        return f"{self.args[0]} is unknown to this release; upgrade kernel-ledger to read it"

    def in_entry(self, index: int) -> "TooNew":
        return TooNew(f"entry {index}: {self.args[0]}")


class BadEntry(VerificationFailed):
    """One entry of a log is missing, damaged or against the rules."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index, self.cause = index, cause

    def __str__(self) -> str:
        # The cause may repeat the entry's own words, which must not get a line to themselves.
        return f"entry {self.index}: {self.cause}".replace("\n", "\\n")
