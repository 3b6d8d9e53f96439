from seedd._native import Status


class Error(RuntimeError):
    """A failure that seedd reports. `status` is its kind, and the text names the cause."""

    def __init__(self, message: str, status: Status = Status.ARGUMENT) -> None:
        super().__init__(message)
        self.status = Status(status)
