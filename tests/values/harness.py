"""Builds the programs, runs a debugger over them, and holds what it found against what they stated."""

import itertools
import json
import math
import re
from pathlib import Path

from support.tools import ROOT, cuda_include, need_nvcc, run

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"


def cuda_includes():
    need_nvcc()
    include = cuda_include()
    return [f"-I{include / 'cccl'}", f"-I{include}"]


def expressions(source):
    """The expressions that a program makes statements about."""
    return re.findall(r'truth\.\w+\(\s*"([^"]+)"', (PROGRAMS / source).read_text())


def debug(debugger, target, commands, before=()):
    """Runs commands that may use `probe`, and returns the debugger's output."""
    search_path = [str(ROOT / "gdbplugin"), str(ROOT / "python"), str(HERE)]
    commands = [
        "set may-call-functions off",
        "set breakpoint pending on",
        "set python print-stack full",
        f"python import sys; sys.path[:0] = {search_path!r}; import probe",
        *commands,
    ]
    options = [word for command in before for word in ("-iex", command)]
    options += [word for command in commands for word in ("-ex", command)]
    return run(debugger, "-nx", "-batch", *options, target)


def results(truth_path, found_path):
    """Each expression's truth, if the program stated one, and what the debugger found."""
    truths = [json.loads(line) for line in truth_path.read_text().splitlines()]
    stated = {truth.pop("expression"): truth for truth in truths}
    assert len(stated) == len(truths), "an expression is stated twice"
    return {
        expression: (stated.get(expression), found)
        for expression, found in json.loads(found_path.read_text()).items()
    }


def inspect_main(debugger, program, folder, init_file=None):
    truth, found = folder / "truth", folder / "found"
    commands = [f"source {init_file}"] if init_file else []
    commands += [
        "break stop_here",
        f"run '{truth}'",
        "up",
        f"python probe.in_frame({str(truth)!r}, {str(found)!r})",
    ]
    output = debug(debugger, program, commands)
    assert "RTTI" not in output and found.exists(), output
    return results(truth, found)


def _addresses(buffer):
    shape, strides = buffer["shape"], buffer["strides"]
    if strides is None:
        bits = 8 if buffer["dtype"] == "bool" else int(re.search(r"\d+", buffer["dtype"]).group())
        size = max(bits // 8, 1) * math.prod(buffer["lanes"])
        strides = [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return [
        buffer["address"] + sum(i * stride for i, stride in zip(index, strides, strict=True))
        for index in itertools.product(*map(range, shape))
    ]


def check(expression, truth, found):
    if "scalar" in truth:
        assert found == truth, (found, truth)
    elif "error" in truth:
        label = expression.removesuffix(" --dtype").removesuffix(" @")
        assert re.match(f"{re.escape(label)}: .*{truth['error']}", found.get("error", "")), found
    else:
        assert "error" not in found, found["error"]
        expected = {
            "lanes": [],
            "fields": [],
            "struct_size": 0,
            "pitch": None,
            "space": "generic",
            "packed": False,
            **truth,
        }
        addresses = expected.pop("addresses", None)
        assert {key: found[key] for key in expected} == expected, (found, expected)
        if addresses is None:
            assert found["strides"] == truth.get("strides"), found
        else:
            assert _addresses(found) == addresses, (found, addresses)
