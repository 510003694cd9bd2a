"""How much printing has rounded the numbers of a file."""

from collections.abc import Callable
from typing import NamedTuple


class Precision(NamedTuple):
    """The precision of text that does not round-trip its dtype."""

    digits: int
    # Set when a fixed number of decimals is the limit, as with %.3f.
    decimals: int | None
    # The significant digits that would round-trip.
    needed: int
    # For each decade that lost something: its smallest magnitude, and how far printing can have moved it.
    losses: tuple[tuple[float, float], ...]

    def warning(self, forgives: Callable[[float, float], bool]) -> str | None:
        """Says so when printing alone can break the rule, which `forgives(error, value)` stands for."""
        excessive = [(error, value) for value, error in self.losses if not forgives(error, value)]
        if not excessive:
            return None
        error, value = max(excessive)
        count, unit = (self.decimals, "decimal") if self.decimals else (self.digits, "significant digit")
        looser = f"--atol {error:g}" if self.decimals else f"--rtol {5 * 10.0**-self.digits:g}"
        return (
            f"the text has only {count} {unit}{'s' * (count != 1)}, too few for the tolerance: "
            f"printing alone can move {value:g} by {error:g}; print with %.{self.needed}g, or use {looser}"
        )
