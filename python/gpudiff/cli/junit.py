"""`--junit FILE`"""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from gpudiff.formats import atomic
from gpudiff.formats.messages import about
from gpudiff_common import ranks
from gpudiff_common.errors import Error

_TAGS = {"mismatch": "failure", "error": "error", "skipped": "skipped"}
# XML has no way to write these, not even as entities.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _clean(text: str) -> str:
    return _FORBIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)


class Case(NamedTuple):
    name: str
    outcome: str  # "pass", "mismatch", "error" or "skipped".
    summary: str
    details: list[str]


def check_writable(path: str) -> None:
    """Now, rather than after a long run."""
    if os.path.isdir(path):
        raise Error(f"{path} is a folder. Give --junit the name of a file.")
    atomic.check_creatable(path, force=True)


def _add_case(suite: ElementTree.Element, case: Case) -> None:
    added = ElementTree.SubElement(suite, "testcase", name=_clean(case.name), classname=suite.attrib["name"])
    if case.outcome in _TAGS:
        fault = ElementTree.SubElement(
            added, _TAGS[case.outcome], message=_clean(case.summary.partition("\n")[0])
        )
        fault.text = _clean("\n".join(case.details))
    elif case.summary:
        ElementTree.SubElement(added, "system-out").text = _clean(case.summary)


def write(path: str, program: Sequence[str], errors: list[str], seconds: float, cases: list[Case]) -> None:
    """With one more case, for the run itself."""
    name = "gpudiff" if ranks.own() is None else f"gpudiff.rank-{ranks.own()}"
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=name, time=f"{seconds:.3f}")
    for case in (*cases, Case(" ".join(program), "error" if errors else "pass", "\n".join(errors), errors)):
        _add_case(suite, case)
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    with about(f"cannot write {path}"), atomic.create(path, force=True) as file:
        ElementTree.ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
