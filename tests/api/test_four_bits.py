"""4-bit numbers, two to a byte, against ml_dtypes' one to a byte."""

import json

import numpy as np
import pytest

import gpudiff
from formats.support import save
from gpudiff.dtypes import to_numpy
from gpudiff.reference import frameworks
from gpudiff_common.dtypes import FOUR_BITS
from support import tools
from support.debugger import AT_STOP, debug

BYTES = np.random.default_rng(0).permutation(256).astype("u1").reshape(8, 32)


def unpacked(packed, name):
    halves = np.stack([packed & 15, packed >> 4], -1)
    return halves.reshape(*packed.shape[:-1], -1).view(to_numpy(name))


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def processor(request):
    return request.param


@pytest.fixture
def place(processor):
    return np.asarray if processor == "cpu" else pytest.importorskip("cupy").asarray


@pytest.mark.parametrize("name", FOUR_BITS)
def test_every_byte_is_two_numbers(place, processor, name):
    expected = unpacked(BYTES, name).astype("f4")
    for packed in (place(BYTES), place(BYTES.view("i4"))):
        report = gpudiff.compare(packed, expected, dtype=name, exact=True)
        assert (report.match, report.count, report.processor) == (True, 512, processor)
    expected[3, 41] += 100
    report = gpudiff.compare(place(BYTES), expected, dtype=name, exact=True)
    assert [item["index"] for item in report.first] == [[3, 41]]


@pytest.mark.parametrize("part", ["1:7,3:", "::-3,5:60:7", "2,1", ":,63"])
def test_a_slice_may_start_and_end_inside_a_byte(place, part):
    others = np.full((8, 64), 99, "i1")
    chosen = eval(f"np.s_[{part}]")
    others[chosen] = unpacked(BYTES, "int4").astype("i1")[chosen]
    assert gpudiff.compare(place(BYTES), others, dtype="int4", slice=part).match


def test_the_contiguous_axis_is_the_packed_one(place):
    expected = unpacked(BYTES, "uint4")
    assert gpudiff.compare(place(BYTES).T, expected.T, dtype="uint4").match
    assert gpudiff.compare(place(BYTES)[1::2, 3:9], expected[1::2, 6:18], dtype="uint4").match
    assert gpudiff.compare(place(BYTES)[:, 1], expected[:, 2:4], dtype="uint4").match


def test_more_than_is_brought_at_once(place, processor, tmp_path):
    packed = np.zeros((1025, 1 << 17), "u1")
    packed[0, 0], packed[-1, -1] = 0x01, 0x70
    packed.tofile(tmp_path / "large.bin")
    report = gpudiff.compare(place(packed), 0, dtype="int4", findings=False)
    assert [item["index"] for item in report.first] == [[0, 0], [1024, (1 << 18) - 1]]
    assert report.processor == processor
    in_file = f"file:{tmp_path}/large.bin@(1025,{1 << 18})"
    assert gpudiff.compare(in_file, 0, dtype="int4", slice=":,-1").worst["actual"] == 7


@pytest.mark.parametrize("name", FOUR_BITS)
@pytest.mark.parametrize("suffix", [".npy", ".npz", ".csv", ".bin"])
def test_what_is_written_reads_back(tmp_path, name, suffix):
    values = unpacked(BYTES, name)
    path = save(tmp_path / f"a{suffix}", a=values)
    assert gpudiff.compare(values, f"file:{path}" if suffix == ".bin" else path).match
    assert suffix != ".bin" or path.read_bytes() == BYTES.tobytes()


def test_safetensors(tmp_path):
    values = unpacked(BYTES[0, :3], "float4_e2m1fn").reshape(2, 3)
    path = save(tmp_path / "a.safetensors", a=values)
    assert path.read_bytes()[-3:] == BYTES[0, :3].tobytes()
    assert json.loads(path.read_bytes()[8:-3])["a"] == {
        "dtype": "F4",
        "shape": [2, 3],
        "data_offsets": [0, 3],
    }
    assert gpudiff.compare(path, values).match
    with pytest.raises(gpudiff.Error, match="inside a byte"):
        gpudiff.compare(path, 0, dtype="uint8")
    assert (
        gpudiff.compare(save(tmp_path / "b.safetensors", a=values.T), BYTES[0, :3], dtype="uint8").count == 3
    )
    for unfit in (values[0], values.view(to_numpy("int4"))):
        with pytest.raises(gpudiff.Error, match=r"to an \.npz file"):
            save(tmp_path / "c.safetensors", a=unfit)


@pytest.mark.parametrize(("name", "number"), [("int4", "8"), ("uint4", "-1"), ("float4_e2m1fn", "7")])
def test_text_that_does_not_fit(tmp_path, name, number):
    (tmp_path / "a.txt").write_text(number)
    with pytest.raises(gpudiff.Error, match="does not fit"):
        gpudiff.compare(np.zeros(1, to_numpy(name)), tmp_path / "a.txt")


def test_pytorch(processor, tmp_path):
    torch = pytest.importorskip("torch")
    expected = unpacked(BYTES, "float4_e2m1fn")
    pairs = torch.from_numpy(BYTES).to("cuda" if processor == "gpu" else "cpu").view(torch.float4_e2m1fn_x2)
    torch.save({"rows": pairs[2:], "columns": pairs.T}, tmp_path / "a.pt")
    for actual, wanted in [
        (pairs, expected),
        (pairs.T, expected.T),
        (f"{tmp_path}/a.pt:rows", expected[2:]),
        (f"{tmp_path}/a.pt:columns", expected.T),
        (frameworks._to_torch(expected), expected),
    ]:
        assert gpudiff.compare(actual, wanted).match
    assert gpudiff.compare(pairs, BYTES, dtype="uint8").match
    with pytest.raises(gpudiff.Error, match="laid out"):
        gpudiff.compare(torch.empty(2, dtype=torch.uint4), 0)


def test_in_a_program(gdb, tmp_path):
    # The float 1, which is global[1], has the halves 0, 0, 0, 0, 0, 8, 15, 3.
    one = np.array([0, 0, 0, 0, 0, 8, 15, 3]).astype(to_numpy("uint4"))
    path = save(tmp_path / "one.npy", a=one)
    (tmp_path / "ref.py").write_text("def same(a):\n    return a\n")
    commands = [
        f"gpu-compare (void*)&global[1] {path}",
        f"gpu-compare global[1] {path} --dtype uint4",
        "gpu-snapshot kept global[1] --dtype uint4",
        f"gpu-compare ref:same(snap:kept) {path}",
    ]
    too_long = "gpu-print heap@8193 --dtype uint4"
    start = [f"gpu-reference {tmp_path}/ref.py", *AT_STOP]
    session = debug(gdb, tools.host_program("host.cpp"), [*start, *commands, too_long])
    assert [session[command].split()[0] for command in commands] == ["MATCH", "MATCH", "Kept", "MATCH"]
    assert "needs 4,097 bytes, and there are 4,096 (8,192 elements)" in session[too_long]
