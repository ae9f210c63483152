"""The errors that we raise on purpose. Any other exception from this package is a bug in it.

Each is also the built-in type that its name ends with, so `except ValueError` works as well.
"""


class KrigError(Exception):
    """Something is wrong with the input or the surroundings, and the message says what."""


class KrigValueError(KrigError, ValueError):
    """An argument or a file has a value that is not allowed."""


class KrigTypeError(KrigError, TypeError):
    """An argument is of the wrong kind."""


class KrigAttributeError(KrigError, AttributeError):
    """An attribute does not exist, or cannot be set."""


class KrigRuntimeError(KrigError, RuntimeError):
    """A call cannot be made now, or its work cannot be finished."""


class KrigFileNotFoundError(KrigError, FileNotFoundError):
    """A file or folder that was named does not exist."""


class KrigFileExistsError(KrigError, FileExistsError):
    """Something that would be overwritten is in the way."""


class KrigConnectionError(KrigError, ConnectionError):
    """A cluster does not answer, or was lost."""


class KrigModuleNotFoundError(KrigError, ModuleNotFoundError):
    """An optional dependency is not installed."""
