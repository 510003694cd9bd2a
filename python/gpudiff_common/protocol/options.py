"""The options of a job."""

from typing import Optional, Tuple

from .records import Record


class Options(Record):
    """`--NAME` sets the field of that name, and `--no-NAME` clears it."""

    # C++ reads these, as CompareOptions in native/engine/jobs/compare.hpp.
    rtol: Optional[float] = None
    atol: Optional[float] = None
    ulp: Optional[int] = None
    exact: bool = False
    nan_differs: bool = False
    shape: Optional[Tuple[int, ...]] = None
    slice: str = ""
    ref_slice: str = ""
    show: int = 10
    findings: bool = True
    truth_factor: Optional[float] = None
    ignore_rounding: bool = False
    map: bool = False
    plot: Optional[str] = None
    width: Optional[int] = None  # Of the terminal.
    in_colour: bool = False

    # Only Python reads these.
    explain: bool = False
    save: Optional[str] = None
    force: bool = False
    sync: bool = True
    timeout: float = 30.0
    reference: Optional[str] = None  # Its socket, unless that is the default one.
