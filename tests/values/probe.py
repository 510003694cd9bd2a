"""Runs inside the debugger: describes expressions and writes what it found as JSON."""

import json
import struct

import gdb

from gpudiff_common.errors import Error
from gpudiff_gdb.program import cuda_gdb
from gpudiff_gdb.values import describe, scalar


def _describe(value, expression):
    label = expression.replace(" --dtype", "").replace(" @", "")
    try:
        buffer = describe(
            value(label), label, has_extent=" @" in expression, reinterpret=" --dtype" in expression
        )
    except Error as error:
        return {"error": str(error)}
    return buffer._asdict()


def _report(value, truth_path, extra):
    with open(truth_path) as lines:
        truths = [json.loads(line) for line in lines]
    found = {expression: _describe(value, expression) for expression in extra}
    for truth in truths:
        expression = truth["expression"]
        if "scalar" in truth:
            found[expression] = {"scalar": json.dumps(scalar(value(expression)))}
        else:
            found[expression] = _describe(value, expression)
    return found


def _write(found, path):
    with open(path, "w") as file:
        json.dump(found, file)


def in_frame(truth_path, out_path, arrays=()):
    """Evaluates in the selected frame. Each of `arrays` is also read back from where its Buffer points."""
    found = _report(gdb.parse_and_eval, truth_path, arrays)
    for expression in arrays:
        buffer = found[expression]
        try:
            code = {"float32": "<f", "int32": "<i"}[buffer["dtype"]]
            buffer["first"] = struct.unpack(code, cuda_gdb.read(buffer["space"], buffer["address"], 4))[0]
        except (Error, KeyError) as error:
            buffer["first"] = repr(error)
    _write(found, out_path)


def in_cubin(truth_path, out_path, arguments_path, arrays, address):
    """Without a process: gives the kernel's types the bytes of its argument, or an address."""
    start = int(gdb.lookup_global_symbol("kernel").value().address)
    types = {}
    # Every function of a cubin starts at 0, and the kernel's variables are spread over its inner blocks.
    for pc in range(start, start + 0x4000, 16):
        block = gdb.block_for_pc(pc)
        while block is not None:
            types.update({symbol.name: symbol.type for symbol in block if symbol.name not in types})
            block = block.superblock

    def value(expression):
        name, *path = expression.split(".")
        if name == "args":
            with open(arguments_path, "rb") as file:
                result = gdb.Value(file.read(), types[name])
        else:
            result = gdb.Value(address).cast(types[name].pointer()).dereference()
        for member in path:
            result = result[member]
        return result

    _write(_report(value, truth_path, arrays), out_path)
