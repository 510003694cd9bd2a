"""C++ and Python take the same rank from the same environment."""

import pytest

from gpudiff import _core
from gpudiff_common import ranks

VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")
CASES = [
    ({}, None),
    ({"RANK": "03"}, 3),
    ({"RANK": "00"}, 0),
    ({"RANK": "999999999"}, 999_999_999),
    *(
        ({"RANK": text, "SLURM_PROCID": "5"}, 5)
        for text in ("", "-1", "+1", " 1", "1\n", "1.0", "٣", "1" * 10)
    ),
    *(({name: str(at) for at, name in enumerate(VARIABLES) if at >= first}, first) for first in range(5)),
]


@pytest.mark.parametrize(("environment", "rank"), CASES)
def test_one_rank_rule(monkeypatch, environment, rank):
    for name in (*VARIABLES, "GPUDIFF_REFERENCE"):
        monkeypatch.delenv(name, raising=False)
    for name, text in environment.items():
        monkeypatch.setenv(name, text)
    assert ranks.own() == rank
    suffix = "" if rank is None else f"-rank{rank}"
    assert _core.reference_path().endswith(f"/reference-default{suffix}.sock")
