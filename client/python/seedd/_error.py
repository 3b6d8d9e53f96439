from seedd._native import Status


class Error(RuntimeError):
    """A failure that seedd reports. `status` is its kind, and the text names the cause."""

    def __init__(self, message: str, status: Status = Status.ARGUMENT) -> None:
        super().__init__(message)
        self.status = Status(status)


def words_of(exception: BaseException) -> bytes:
    """An exception as the library, and so the other ranks, are told it."""
    kind = "" if isinstance(exception, Error) else f"{type(exception).__name__}: "
    return f"{kind}{exception}".removesuffix(": ").encode(errors="replace")


def after_refusal(cause: BaseException, outcome: BaseException) -> BaseException:
    """What a rank raises once it has told the others of `cause`, and the call has ended so."""
    if not isinstance(outcome, Error):
        return outcome
    if str(outcome).startswith("rank "):
        if isinstance(cause, Error):
            cause.args = outcome.args
        else:
            cause.add_note(f"The other ranks were told: {outcome}")
    return cause
