"""The few exceptions that callers meet. Each message names the cause and the cure."""


class InputError(ValueError):
    """A request, file, model name or option that cannot be used as given."""


class ProviderError(RuntimeError):
    """A provider was asked and gave no usable answer."""
