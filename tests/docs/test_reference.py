"""The manual agrees with the code."""

import json
import re
import sys

import numpy as np

import gpudiff
from support import tools

PAGE = (tools.ROOT / "docs" / "reference.md").read_text()


def test_the_generated_parts_are_current():
    fresh = tools.run(sys.executable, tools.ROOT / "scripts" / "make_reference.py", "--print")
    assert fresh == PAGE, "run scripts/make-reference"


def test_every_key_of_the_json_is_described():
    report = gpudiff.compare(np.zeros(4), np.ones(4), truth=np.ones(4), map=True)
    section = PAGE.partition("\n## JSON")[2].partition("| Route")[0]
    described = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| [^|]*", section, re.M)))
    assert set(described) - {"fields", "forgiven"} == set(json.loads(report.to_json()))
