"""What all pictures share. matplotlib is optional and slow to import, so it is imported only to draw."""

import importlib.util
import shlex
import sys
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from gpudiff.formats import atomic
from gpudiff.formats.messages import about, printable, shorten
from gpudiff_common.errors import Error

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# matplotlib's arithmetic on ranges overflows near the largest double.
_MAX_MAGNITUDE = 1e300


def require_matplotlib() -> None:
    if not importlib.util.find_spec("matplotlib"):
        # The environments of pipx and uv have no pip of their own.
        python = shlex.quote(sys.executable)
        raise Error(
            f"a picture needs matplotlib. Install it with `pip --python {python} install matplotlib`, "
            f"or `uv pip install --python {python} matplotlib`."
        )


def check_writable(path: str, force: bool) -> None:
    """Before the comparison, so that a plot that cannot be written costs no waiting."""
    if not path.lower().endswith(".png"):
        raise Error(f"--plot writes a PNG image, so {path} must end in .png.")
    atomic.check_creatable(path, force=force)
    require_matplotlib()


def new_figure(inches: tuple[int, int], dpi: int = 100) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=inches, dpi=dpi, layout="constrained")


def literal(text: str, limit: int = 40) -> str:
    """For a title or a label, in which a dollar sign would start a formula."""
    return shorten(printable(text), limit).replace("$", r"\$")


def clipped(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values.clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)


def heat_map(
    axes: "Axes", values: NDArray[np.float64], nan_colour: str, label: str = "", **options: Any
) -> None:
    from matplotlib import colormaps

    shades = colormaps["viridis"].with_extremes(bad=nan_colour)
    axes.figure.colorbar(axes.imshow(values, shades, **options), label=label)


def render(draw: Callable[[], "Figure"], file: BinaryIO, **options: Any) -> None:
    require_matplotlib()
    from matplotlib import rc_context

    # Missing glyphs and casts of NaN are no news to the user, whose matplotlibrc may also ask for TeX.
    with warnings.catch_warnings(), rc_context({"text.usetex": False}):
        warnings.simplefilter("ignore")
        draw().savefig(file, format="png", **options)


def save(draw: Callable[[], "Figure"], path: str, force: bool) -> None:
    with about(f"cannot write {path}"), atomic.create(path, force=force) as file:
        render(draw, file)
