"""`Variant`: what a caller tells a kernel, so that it compiles sooner or runs faster."""

from typing import NamedTuple


class Variant(NamedTuple):
    """One way to compile a kernel. Every variant that fits a call gives the same result.

    Attributes:
        features: The `optional` parts that the call may reach, by feature. None is all of them.
        constants: Pairs of a field and its value, which a `reader` gives as constants.
    """

    features: frozenset[str] | None = None
    constants: tuple[tuple[str, float], ...] = ()

    def has(self, feature: str) -> bool:
        """Return whether the kernel holds the parts of a feature."""
        return self.features is None or feature in self.features

    def covers(self, other: "Variant") -> bool:
        """Return whether machine code of this variant serves a call that asks for `other`."""
        if self.constants != other.constants:
            return False
        if other.features is None:
            return self.features is None
        return all(self.has(feature) for feature in other.features)


GENERAL = Variant()
