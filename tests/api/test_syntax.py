"""The operand parser: its rules, and a seeded fuzz."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpudiff_common.errors import Error
from gpudiff_common.protocol.records import dumps
from gpudiff_common.syntax import usages
from gpudiff_common.syntax.operands import parse_operand
from gpudiff_common.syntax.reads import inner_reads
from gpudiff_common.syntax.words import split_words


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("(float *) p@(M, N)  ref:f(a@n, 2)", ["(float *) p@(M, N)", "ref:f(a@n, 2)"]),
        ("(p + 4)@n (a) b", ["(p + 4)@n", "(a)", "b"]),
        ("*(const float (*)[4]) p x=(int*) (void *) q", ["*(const float (*)[4]) p", "x=(int*) (void *) q"]),
        ("'a b.npy' a\\ b.npy", ["'a b.npy'", "a\\ b.npy"]),
    ],
)
def test_splitting(line, words):
    assert split_words(line) == words


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("ref::x", {"kind": "expression"}),
        ("(out.npy)", {"kind": "expression"}),
        ("(@global float *)p@(ab,c)", {"label": "(@global float *)p", "extent": [2, 1]}),
        ("a@2@bcd", {"label": "a@2", "extent": [3]}),
        ("/d@1/w.Safetensors:a.b:c@2", {"path": "/d@1/w.Safetensors", "key": "a.b:c@2"}),
        ('"/a b.npz":k', {"path": "/a b.npz", "key": "k"}),
        ("/a.npy@(ab,cd)", {"path": "/a.npy", "extent": [2, 2]}),
        ("file:/a.npz:k", {"path": "/a.npz", "key": "k", "by_magic": True}),
        ("/ckpt.pth:model.w", {"path": "/ckpt.pth", "key": "model.w"}),
        ("snap:x.npy", {"kind": "snapshot"}),
        ("010", {"kind": "expression"}),
        ("-0x10", {"number": "-16"}),
        ("1e-3f", {"number": "1e-3"}),
        ("-Inf", {"number": "-inf"}),
    ],
)
def test_operands(word, expected):
    assert json.loads(dumps(parse_operand(word, len))).items() >= expected.items()


@pytest.mark.parametrize(
    ("expression", "read", "unread"),
    [
        ("(v + row[i])", {"v", "row[i]", "i"}, set()),
        ("d[n[0]]", {"n[0]"}, {"d[n[0]]"}),
        ("(double)*(int *)p + 1", {"*(int *)p"}, set()),
        ("s->a.b[2] * (q + 1)[3]", {"s->a", "s->a.b[2]", "(q + 1)[3]"}, {"a", "b"}),
        ("(&d[4] + sizeof(d[0]) + (k & d[1]))", {"d", "d[1]"}, {"d[4]", "d[0]"}),
        ("d[i++] + d[f(2)]", set(), {"d[i++]", "d[f(2)]"}),
    ],
)
def test_what_an_expression_reads(expression, read, unread):
    assert set(inner_reads(expression)) & (read | unread) == read


def test_nesting_has_a_limit():
    assert parse_operand("ref:f(" * 16 + "a" + ")" * 16, len).tag == "call"
    with pytest.raises(Error, match="deeper than 16"):
        parse_operand("ref:f(" * 2000 + "a" + ")" * 2000, len)


PIECES = [
    *" ()[]{}@,:'\"\\*&=-~/.\0é",
    "ref:",
    "snap:",
    "file:",
    "run:",
    "f",
    "1",
    "e9",
    ".npz",
    "--",
    "--shape",
    "--rtol",
    "--show",
    "--order",
    "--save",
    "float",
]


@settings(max_examples=3000)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_line_gives_operands_or_a_clear_error(line):
    with contextlib.suppress(Error):
        for word in (
            usages.DUMP._replace(least=0, options=usages.COMPARING).parse(split_words(line), len).words
        ):
            assert parse_operand(word, len).tag in (
                "expression",
                "number",
                "file",
                "ref",
                "call",
                "snapshot",
                "run",
            )
