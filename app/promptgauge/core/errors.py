"""The few exceptions that callers meet. Each message names the cause and the cure."""


class InputError(ValueError):
    """A request, file, model name or option that cannot be used as given."""


class ProviderError(RuntimeError):
    """A provider was asked and gave no usable answer."""


class UnreadableRequestError(InputError):
    """Text that looks like a request but cannot be read. `cause` says why, without the advice for the library."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f'{self.cause} To count it as plain text, pass [{{"role": "user", "content": text}}] as the request.'
