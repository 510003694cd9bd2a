"""The data of the test programs; see programs/planted.hpp."""

import numpy as np

COUNT = 1024


def ramp(count=COUNT):
    return (np.arange(count) % 65536).astype(np.float32)


def planted(count=COUNT):
    values = ramp(count)
    values[[0, 500, -1]] += [1, 5, 2]
    return values


def assert_finds_planted(report, count=COUNT):
    """The same count, first and worst, whatever the route and the shape."""

    def row(mismatch):
        return (
            np.ravel_multi_index(mismatch["index"], report["shape"]),
            mismatch["actual"],
            mismatch["expected"],
        )

    last = (count - 1) % 65536
    assert "count" in report, report
    assert (report["match"], report["count"], report["mismatches"]) == (False, count, 3), report
    assert [row(mismatch) for mismatch in report["first"]] == [
        (0, 1, 0),
        (500, 505, 500),
        (count - 1, last + 2, last),
    ]
    assert row(report["worst"]) == (500, 505, 500)
