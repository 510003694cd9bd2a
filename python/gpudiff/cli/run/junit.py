"""`--junit FILE`: a test case for each watch, and one for the run itself."""

import re
from xml.etree import ElementTree

from gpudiff.cli.run import outcome
from gpudiff.formats import atomic
from gpudiff.formats.messages import about

_TAGS = {"mismatch": "failure", "error": "error", "skipped": "skipped"}
# XML has no way to write these, not even as entities.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _clean(text: str) -> str:
    return _FORBIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)


def _add_case(suite: ElementTree.Element, name: str, kind: str, summary: str, details: list[str]) -> None:
    case = ElementTree.SubElement(suite, "testcase", name=_clean(name), classname=suite.attrib["name"])
    if kind in _TAGS:
        fault = ElementTree.SubElement(case, _TAGS[kind], message=_clean(summary.partition("\n")[0]))
        fault.text = _clean("\n".join(details))
    elif summary:
        ElementTree.SubElement(case, "system-out").text = _clean(summary)


def write(path: str, results: outcome.Results) -> None:
    name = "gpudiff" if results["rank"] is None else f"gpudiff.rank-{results['rank']}"
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=name, time=f"{results['seconds']:.3f}")
    for watch in results["watches"]:
        firsts = [watch[key]["text"] for key in ("first_mismatch", "first_error") if watch[key]]
        label = " at ".join(filter(None, [watch["name"], watch["location"]]))
        kind = outcome.of_watch(watch, results["finished"])
        _add_case(suite, label, kind, watch["text"], [*firsts, watch["text"]])
    errors = results["errors"]
    _add_case(suite, " ".join(results["program"]), "error" if errors else "pass", "\n".join(errors), errors)
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    with about(f"cannot write {path}"), atomic.create(path, force=True) as file:
        ElementTree.ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
