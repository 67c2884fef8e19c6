"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """A file, flag or argument cannot be used. The message names the cause and the remedy."""
