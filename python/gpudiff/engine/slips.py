"""The slips that `--explain` tries: changes to a function's inputs that act as common bugs of kernels do."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpudiff.dtypes import to_numpy

Array = np.ndarray[Any, Any]
Value = Array | int | float
Changes = dict[int, Value]  # By the argument's position.

_TILES = (32, 64, 16, 128, 8, 4, 256, 2)


class Input(NamedTuple):
    name: str
    value: Value
    extent_words: tuple[str, ...] = ()  # As the user wrote them, such as m and k in d_a@(m,k).

    def extent_name(self, axis: int) -> str | None:
        words = self.extent_words
        return words[axis] if len(words) == np.ndim(self.value) and words[axis].isidentifier() else None


class Slip(NamedTuple):
    name: str
    words: str  # Completes "matmul with ...".
    changes: Callable[[], Changes]


class Dimension(NamedTuple):
    """Axes of one extent, of which a kernel may lose the tail or the head."""

    words: str
    extent: int
    axes: dict[int, Array]  # By the argument's position: its array, with that axis first.
    places: dict[int, int]  # And which axis that was.
    is_cut: bool  # Else the part is set to 0, as a masked load does.
    is_tail: bool = True

    def without(self, lost: int) -> Slip:
        kept = self.extent - lost
        if not self.is_cut:
            end = "last" if self.is_tail else "first"
            words = f"the {end} {lost:,} of {self.extent:,} along {self.words} set to 0"
        elif self.is_tail:
            words = f"{self.words} cut to {kept:,} of {self.extent:,}"
        else:
            words = f"the first {lost:,} of {self.extent:,} along {self.words} dropped"
        return Slip("tail" if self.is_tail else "head", words, partial(self._changes, lost))

    def likely_losses(self) -> list[int]:
        """What is left over after whole tiles, then a whole tile, then half."""
        remainders = [self.extent % tile for tile in _TILES] if self.is_tail else []
        losses = dict.fromkeys([*remainders, *_TILES, self.extent // 2])
        return [lost for lost in losses if 1 < lost < self.extent]

    def _changes(self, lost: int) -> Changes:
        changes: Changes = {}
        for position, array in self.axes.items():
            if self.is_cut:
                changed = array[:-lost] if self.is_tail else array[lost:]
            else:
                changed = array.copy(order="K")
                changed[slice(-lost, None) if self.is_tail else slice(lost)] = 0
            changes[position] = np.moveaxis(changed, 0, self.places[position])
        return changes


def _arrays(inputs: Sequence[Input]) -> dict[int, Array]:
    return {position: it.value for position, it in enumerate(inputs) if isinstance(it.value, np.ndarray)}


def _dimension(inputs: Sequence[Input], places: dict[int, int], is_cut: bool) -> Dimension:
    axes = {position: np.moveaxis(_arrays(inputs)[position], axis, 0) for position, axis in places.items()}
    names = {inputs[position].extent_name(axis) for position, axis in places.items()}
    words = " and ".join(f"axis {axis} of {inputs[position].name}" for position, axis in places.items())
    if is_cut and len(names) == 1:
        words = names.pop() or words
    return Dimension(words, len(next(iter(axes.values()))), axes, places, is_cut)


def dimensions(inputs: Sequence[Input], is_cut: bool) -> list[Dimension]:
    """Which axes belong together is not known, so those of equal extent are tried in each combination."""
    arrays = _arrays(inputs)
    every = [
        (position, axis)
        for position, array in arrays.items()
        for axis in range(array.ndim)
        if array.shape[axis] > 3
    ]
    chosen = [{position: axis} for position, axis in every]
    if is_cut:
        chosen = []
        for extent in dict.fromkeys(arrays[position].shape[axis] for position, axis in every):
            choices = [
                [*((position, axis) for axis in range(array.ndim) if array.shape[axis] == extent), None]
                for position, array in arrays.items()
            ]
            chosen += [
                dict(filter(None, picks))
                for picks in itertools.islice(itertools.product(*choices), 64)
                if any(picks)
            ]

    def unlikeliness(places: dict[int, int]) -> tuple[int, int]:
        # A dimension that is summed over has one name, and is mostly shared by two inputs.
        names = {inputs[position].extent_name(axis) for position, axis in places.items()} - {None}
        return max(len(names), 1), abs(len(places) - 2)

    return [_dimension(inputs, places, is_cut) for places in sorted(chosen, key=unlikeliness)]


def _set(position: int, make: Callable[[], Value]) -> Callable[[], Changes]:
    return lambda: {position: make()}


def _column_major(array: Array) -> Array:
    return array.reshape(*array.shape[:-2], array.shape[-1], array.shape[-2]).swapaxes(-1, -2)


def _transposed_in_memory(array: Array) -> Array:
    return array.swapaxes(-1, -2).reshape(array.shape)


def mix_ups(inputs: Sequence[Input]) -> Iterator[Slip]:
    """Inputs that are transposed, swapped, off by one or left out."""
    arrays = _arrays(inputs)
    for position, array in arrays.items():
        if array.ndim < 2 or min(array.shape[-2:]) < 2:
            continue
        name = inputs[position].name
        if array.shape[-1] != array.shape[-2]:
            yield Slip(
                "transposed", f"{name} read as column-major", _set(position, partial(_column_major, array))
            )
        yield Slip("transposed", f"{name} transposed", _set(position, partial(_transposed_in_memory, array)))
    for (i, one), (k, other) in itertools.combinations(enumerate(inputs), 2):
        if type(one.value) is type(other.value) and np.shape(one.value) == np.shape(other.value):
            yield Slip(
                "swapped",
                f"{one.name} and {other.name} swapped",
                partial(dict, {i: other.value, k: one.value}),
            )
    for position, (_, value, _) in enumerate(inputs):
        if isinstance(value, np.ndarray):
            yield Slip(
                "zeroed", f"{inputs[position].name} set to 0", _set(position, partial(np.zeros_like, value))
            )
            continue
        others = (value - 1, value + 1) if isinstance(value, int) else (1.0, 0.0, value - 1, value + 1)
        for number in dict.fromkeys(it for it in others if it != value):
            words = f"argument {position + 1} as {number:g}, not {value:g}"
            yield Slip("scalar", words, partial(dict, {position: number}))


def _reals(inputs: Sequence[Input]) -> dict[int, Array]:
    return {position: it for position, it in _arrays(inputs).items() if "float" in it.dtype.name}


def _through(name: str, array: Array) -> Array:
    with np.errstate(all="ignore"):
        return array.astype(to_numpy(name)).astype(array.dtype)


def _to_tf32(half_step: int, array: Array) -> Array:
    bits = array.astype(np.float32).view(np.uint32)
    return ((bits + np.uint32(half_step)) & np.uint32(0xFFFFE000)).view(np.float32).astype(array.dtype)


def _each(change: Callable[[Array], Array], arrays: dict[int, Array]) -> Changes:
    return {position: change(array) for position, array in arrays.items()}


def lower_precisions(inputs: Sequence[Input]) -> Iterator[Slip]:
    for words, size, change in (
        ("rounded to float32", 4, partial(_through, "float32")),
        ("rounded to TF32", 3, partial(_to_tf32, 0x1000)),
        ("cut to TF32", 3, partial(_to_tf32, 0)),
        ("rounded to float16", 2, partial(_through, "float16")),
        ("rounded to bfloat16", 2, partial(_through, "bfloat16")),
        ("rounded to float8_e4m3fn", 1, partial(_through, "float8_e4m3fn")),
    ):
        if wider := {position: it for position, it in _reals(inputs).items() if it.itemsize > size}:
            yield Slip("precision", f"inputs {words}", partial(_each, change, wider))


def in_float64(inputs: Sequence[Input]) -> Changes:
    return {position: it.astype(np.float64) for position, it in _reals(inputs).items() if it.itemsize < 8}
