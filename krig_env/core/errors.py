"""The errors that we raise on purpose. Any other exception from this package is a bug in it.

Each is also the built-in type that its name ends with, so `except ValueError` works as well.
"""


class KrigError(Exception):
    """Something is wrong with the input or the surroundings, and the message says what."""


class KrigValueError(KrigError, ValueError):
    pass


class KrigTypeError(KrigError, TypeError):
    pass


class KrigAttributeError(KrigError, AttributeError):
    pass


class KrigRuntimeError(KrigError, RuntimeError):
    pass


class KrigFileNotFoundError(KrigError, FileNotFoundError):
    pass


class KrigFileExistsError(KrigError, FileExistsError):
    pass


class KrigConnectionError(KrigError, ConnectionError):
    pass


class KrigModuleNotFoundError(KrigError, ModuleNotFoundError):
    pass
