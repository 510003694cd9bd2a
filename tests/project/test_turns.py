"""A test that needs the GPU to itself gets it, also among parallel ones."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.turns import turn


@pytest.mark.parametrize(
    ("first", "second", "overlap"), [(False, False, True), (True, False, False), (False, True, False)]
)
def test_only_ordinary_tests_overlap(tmp_path, first, second, overlap):
    started = threading.Event()

    def run_second():
        with turn(tmp_path, alone=second):
            started.set()

    with ThreadPoolExecutor() as pool, turn(tmp_path, alone=first):
        pool.submit(run_second)
        assert started.wait(30 if overlap else 0.2) == overlap
    assert started.is_set()
