"""Every record survives the way to JSON and back, and the way through C++ where that has it too."""

import importlib
import itertools
import json
import pkgutil
import re
import typing

import numpy as np
import pytest

import gpudiff
from gpudiff import Error, _core
from gpudiff.engine.server import HANDLERS
from gpudiff_common import protocol
from gpudiff_common.protocol import jobs, lockstep
from gpudiff_common.protocol.arrays import Description, View
from gpudiff_common.protocol.messages import Message, Request
from gpudiff_common.protocol.operands import CallOperand, FileOperand, NumberOperand, Operand
from gpudiff_common.protocol.options import Options
from gpudiff_common.protocol.records import Record, decode, dumps
from gpudiff_common.syntax import requests, usages
from support.debugger import debug
from support.tools import ROOT

CLASSES = [
    value
    for found in pkgutil.iter_modules(protocol.__path__, "gpudiff_common.protocol.")
    for value in vars(importlib.import_module(found.name)).values()
    if isinstance(value, type) and issubclass(value, Record | tuple) and value.__module__ == found.name
]
TYPES = {it.__name__: it for it in CLASSES if not getattr(it, "tag_key", "") or it.tag}
NATIVE = _core.round_trips()
# C++ has only the fields that it reads of these.
PARTIAL = ("Call", "Options")


def sample(kind, numbers):
    """No two values in it are equal, and none is a default."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Union:
        return sample(arguments[0], numbers)
    if origin is typing.Literal:
        return arguments[-1]
    if origin is tuple:
        return sample(arguments[0], numbers), sample(arguments[0], numbers)
    if origin is dict:
        return {sample(str, numbers): sample(arguments[1], numbers)}
    if kind is Operand:
        return CallOperand(name="f", arguments=(sample(FileOperand, numbers), sample(NumberOperand, numbers)))
    if kind in (int, float, str, typing.Any):
        number = next(numbers)
        return {int: number, float: number + 0.5}.get(kind, f'é"[{number}')
    if issubclass(kind, tuple):
        return kind(*(sample(hint, numbers) for hint in kind.__annotations__.values()))
    return kind(
        **{
            name: not kind.field_defaults.get(name) if hint is bool else sample(hint, numbers)
            for name, hint in kind.field_types.items()
        }
    )


def as_sent(value):
    return json.loads(dumps(value))


@pytest.mark.parametrize("name", TYPES)
def test_round_trip_in_python(name):
    value = sample(TYPES[name], itertools.count(11))
    assert decode(Request if isinstance(value, Request) else TYPES[name], as_sent(value)) == value


@pytest.mark.parametrize("name", NATIVE)
def test_round_trip_through_cpp(name):
    value = sample(TYPES[name], itertools.count(11))
    sent, returned = as_sent(value), NATIVE[name](value)
    assert returned.items() < sent.items() if name in PARTIAL else returned == sent


@pytest.mark.parametrize("name", [name for name in NATIVE if issubclass(TYPES[name], Record)])
def test_the_defaults_agree(name):
    """Python leaves out a field that has its default."""
    native = NATIVE[name]({})
    defaults = {key: it for key, it in TYPES[name].field_defaults.items() if key in native and it is not None}
    assert native.items() >= as_sent(defaults).items()


def test_every_shared_record_of_cpp_makes_the_round_trip():
    sources = "".join(path.read_text() for path in (ROOT / "native").rglob("*.[ch]pp"))
    assert set(re.findall(r"GPUDIFF_RECORD\(\s*(\w+)", sources)) & set(TYPES) == set(NATIVE)


def test_the_engine_answers_all_its_requests():
    modules = (jobs.__name__, lockstep.__name__)
    declared = {kind for kind in TYPES.values() if issubclass(kind, Request) and kind.__module__ in modules}
    assert declared - {jobs.Progress} == set(HANDLERS)


def test_no_two_records_share_a_name_or_a_tag():
    tags = [(kind.tag_key, kind.tag) for kind in CLASSES if getattr(kind, "tag", "")]
    assert len(set(tags)) == len(tags) and len({kind.__name__ for kind in CLASSES}) == len(CLASSES)


def test_no_option_of_a_comparison_is_dropped():
    of_operands = {prefix + key for prefix in ("", "ref_") for key in ("dtype", "strides", "order")}
    for option in usages.COMPARING:
        if option.key not in {*of_operands, "truth", "json"}:
            assert requests.options_of({option.key: "given"}) != Options(), option.name


def test_a_record_cannot_be_changed():
    view = View(label="a")
    with pytest.raises(AttributeError):
        view.label = "b"
    with pytest.raises(TypeError, match="lable"):
        view.replace(lable="b")
    assert (view.replace(label="b").label, view.label) == ("b", "a")


@pytest.mark.parametrize("head", [{"op": "eval"}, {}, {"op": "keys"}, {"op": "keys", "path": 1}])
def test_a_malformed_request_is_refused(head):
    with pytest.raises(Error, match="Install the same gpudiff"):
        Message(head).request()


@pytest.mark.parametrize("extent", [2**63 - 1, 2**64 - 1, 10**30, -(10**30)])
def test_an_extent_beyond_any_integer_is_refused(extent):
    with pytest.raises(Error, match="larger than any memory"):
        _core.Operand.local(Description(dtype="int8"), View(extent=(extent,)), False, False)


def test_the_longest_report_crosses_to_the_debugger(gdb, tmp_path):
    np.save(tmp_path / "ones.npy", np.ones(100_000, "i1"))
    command = f"gpu-compare {tmp_path}/ones.npy 0 --show 100000 --json"
    expected = gpudiff.compare(tmp_path / "ones.npy", 0, show=100_000)
    assert debug(gdb, None, [command])[command].strip() == expected.to_json()
