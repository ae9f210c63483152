"""The release number, apart from `__init__` so that any module may import it."""

__version__ = "0.5.0"
