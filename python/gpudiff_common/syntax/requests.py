"""Turns parsed operands and options into the requests that the engine takes."""

from __future__ import annotations

from typing import Any, Callable, Dict

from .operands import Operand

Request = Dict[str, Any]


def read_as(operand: Operand, options: dict[str, Any], prefix: str = "") -> Operand:
    """Adds what --dtype, --strides and --order, or their --ref- forms, say of it."""
    return {**operand, **{f"as_{key}": options.get(prefix + key) for key in ("dtype", "strides", "order")}}


def job(op: str, operands: list[Operand], options: dict[str, Any]) -> Request:
    return {"op": op, "operands": operands, "options": dict(options)}


def comparison(sides: list[Operand], options: dict[str, Any], parse: Callable[[str], Operand]) -> Request:
    """`parse` reads the operands that options hold."""
    operands = [read_as(sides[0], options), read_as(sides[1], options, "ref_")]
    if options.get("truth"):
        operands.append(parse(options["truth"]))
    return job("compare", operands, options)
