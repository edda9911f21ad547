"""The one error that users are meant to see, and the kinds of it that a run can outlive."""


class InputError(ValueError):
    """Input that cannot be used. The message gives the file, the place, the cause and the remedy."""


class StoreError(InputError):
    """The user's store cannot be read or written."""


class WorkersError(InputError):
    """No worker can run any more trials."""
