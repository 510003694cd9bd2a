"""The kinds that find groups, orders, copies, tiles and profiles, each on its several forms."""

import numpy as np
import pytest

from .reported.kernels import bf16, f32, normal

RNG = np.random.default_rng(0)
MATRIX = normal(RNG, (256, 384), f32)
BATCH = normal(RNG, (3, 8, 40, 32), f32)
WAVES = (MATRIX + 1j * MATRIX[::-1]).astype(np.complex64)
RANKS = np.argsort(MATRIX)[:, :50].astype(np.int32)


def per_group(*group):
    constants = RNG.uniform(1.2, 2, np.array(MATRIX.shape) // group)
    return np.kron(constants, np.ones(group)).astype(f32)


def changed(array, *assignments):
    array = array.copy()
    for where, value in assignments:
        array[where] = value
    return array


def noisy(array):
    return (array + normal(RNG, array.shape, f32, 0.003)).astype(bf16)


def in_tiles(height, width, share):
    wrong = RNG.random((256 // height, 384 // width)) < share
    return np.where(np.kron(wrong, np.ones((height, width), bool)), MATRIX[::-1, ::-1], MATRIX)


def with_ties():
    ranks = RANKS.copy()
    for row, column in zip(range(0, 256, 9), RNG.integers(49, size=29), strict=True):
        ranks[row, [column, column + 1]] = ranks[row, [column + 1, column]]
    return ranks


GROWING = MATRIX + MATRIX[::-1] * np.linspace(0.001, 0.5, 384, dtype=f32)
PLANTED = {
    "factor by column": (
        MATRIX * per_group(256, 1),
        MATRIX,
        {"kind": "grouped", "by": "factor", "group": [256, 1]},
    ),
    "factor by 32": (MATRIX * per_group(1, 32), MATRIX, {"by": "factor", "group": [1, 32]}),
    "factor by tile": (
        noisy(MATRIX * per_group(64, 128)),
        MATRIX.astype(bf16),
        {"by": "factor", "group": [64, 128]},
    ),
    "offset by row": (MATRIX + per_group(1, 384), MATRIX, {"by": "offset", "group": [1, 384]}),
    "offset by channel": (
        BATCH + normal(RNG, (8, 1, 1), f32),
        BATCH,
        {"by": "offset", "group": [3, 1, 40, 32]},
    ),
    "pairs swapped": (
        MATRIX[:, np.arange(384) ^ 1],
        MATRIX,
        {"kind": "reordered", "group": 2, "order": [1, 0]},
    ),
    "reversed": (MATRIX[::-1], MATRIX, {"kind": "reordered", "axis": 0, "group": 256}),
    "heads": (
        noisy(BATCH[:, [0, 2, 4, 6, 1, 3, 5, 7]]),
        BATCH.astype(bf16),
        {"axis": 1, "order": [0, 2, 4, 6, 1, 3, 5, 7]},
    ),
    "ties": (with_ties(), RANKS, {"kind": "reordered", "neighbours": True}),
    "batch stride 0": (BATCH[[0, 0, 0]], BATCH, {"kind": "copied", "axis": 0, "order": [0, 0, 0]}),
    "wrong rows twice": (
        changed(MATRIX, (np.s_[200:], MATRIX[:56])),
        MATRIX,
        {"kind": "copied", "axis": 0},
    ),
    "flat wrap": (np.resize(MATRIX.ravel()[: 2**15], (256, 384)), MATRIX, {"kind": "copied", "flat": True}),
    "conjugate": (WAVES.conj(), WAVES, {"kind": "conjugated", "swapped": False}),
    "parts swapped": (WAVES.imag + 1j * WAVES.real, WAVES, {"kind": "conjugated", "swapped": True}),
    "few tiles": (in_tiles(32, 32, 0.15), MATRIX, {"kind": "tiles", "tile": [32, 32]}),
    "many tiles": (noisy(in_tiles(8, 16, 0.4)), MATRIX.astype(bf16), {"kind": "tiles", "tile": [8, 16]}),
    "grows": (GROWING, MATRIX, {"kind": "profile", "form": "grows", "axis": 1}),
    "spares": (
        changed(
            MATRIX[::-1, ::-1],
            (
                [3, 50, 51, 90, 111, 140, 170, 171, 200, 222, 241],
                MATRIX[[3, 50, 51, 90, 111, 140, 170, 171, 200, 222, 241]],
            ),
        ),
        MATRIX,
        {"form": "spares", "axis": 0},
    ),
    "constant block": (
        changed(MATRIX[::-1, ::-1], (np.s_[30:130, 50:200], 7)),
        MATRIX,
        {"kind": "constant", "value": 7, "ranges": [[30, 129], [50, 199]]},
    ),
}


@pytest.mark.parametrize("name", PLANTED)
def test_it_is_named_with_its_parameters(compare, name):
    actual, expected, wanted = PLANTED[name]
    report = compare(actual, expected)
    assert any(wanted.items() <= finding.items() for finding in report.findings), str(report)
    assert report.nature == ("unclear" if name == "ties" else "bug")


SMOOTH = np.sin(np.arange(50_000) / 3000)
SPARSE = np.where(RNG.random(MATRIX.shape) < 0.02, MATRIX, 0)
PIXELS = normal(RNG, (500, 3), f32)
NEAR_MISSES = {
    "a smooth error": (np.sin(np.arange(50_000) / 2900), SMOOTH, {"grouped"}),
    "a triangle": (np.tril(MATRIX), MATRIX, {"tiles"}),
    "a disc": (np.where(np.hypot(*np.ogrid[-128:128, -192:192]) < 90, 0, MATRIX), MATRIX, {"tiles"}),
    "each row in its own order": (RNG.permuted(MATRIX, axis=1), MATRIX, {"reordered", "copied"}),
    "zeros agree with anything": (
        np.roll(SPARSE, 1, 0) * MATRIX,
        SPARSE,
        {"shifted", "reordered", "copied", "transposed"},
    ),
    "an axis of 3": (PIXELS[:, [2, 1, 0]], PIXELS, {"shifted", "periodic"}),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_is_not_named(compare, name):
    actual, expected, kinds = NEAR_MISSES[name]
    report = compare(actual, expected)
    assert report.nature == "bug" and not kinds & {finding["kind"] for finding in report.findings}, str(
        report
    )
