"""--nan, --races and --uninit, on the driver double."""

import pytest

from support.tracing import listed, named

HEALTHY = "upload:a first:b:a second/atomics:c:b third:d:c print:d"
# Each puts a NaN into b by a write that is not followed.
THROUGH_CONST = "upload:a upload:b first/backwards:a:b"
FREED_LONG_AGO = "upload:a release:b" + " first:c:a" * 8 + " torch/root:b:a"


def test_a_healthy_program_passes_all_three(trace):
    results = trace(HEALTHY)
    assert results["checked"] == {"nonfinite": 3, "unrepeatable": 3, "uninitialised": 3}
    assert (results["status"], results["unchecked"]) == ("clean", [])
    assert {(it["kernel"], it["reason"]) for it in results["noise"]} >= {("second", "atomics")}


def test_the_launch_that_made_a_nan_is_named_and_not_those_that_spread_it(trace):
    results = trace("upload:a first:b:a root:c:b third:d:c third:e:d", "--nan", "--keep-going")
    assert named(results) == [("nonfinite", 2, "root")]
    assert [it["index"] for it in results["findings"][0]["report"]["first"]] == [[77]]


def test_a_nan_that_was_converted_from_16_bits_is_not_a_new_one(trace):
    results = trace("upload:a root:b:a untyped/widening:c:b third:d:c", "--nan", "--keep-going")
    assert named(results) == [("nonfinite", 1, "root")]


def test_the_inf_behind_a_nan_is_followed_back(trace):
    (finding,) = trace("upload:a overflow:b:a second:c:b subtract:d:c", "--nan")["findings"]
    assert (finding["launch"]["kernel"], finding["inf"]["value"]) == ("subtract", "+Inf")
    assert (finding["inf"]["argument"], finding["inf"]["origin"]["kernel"]) == (1, "overflow")


@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_a_nan_is_found_in_each_floating_dtype(trace, dtype):
    (finding,) = trace(f"upload:a {dtype}:b:a", "--nan")["findings"]
    assert (finding["report"]["dtypes"]["actual"], finding["report"]["first"][0]["index"]) == (dtype, [77])


@pytest.mark.parametrize(
    "steps", ["upload:a mask:b:a clamp:c:b", "upload:a int32:b:a", "upload/padded:a first/half:a:a move:b:a"]
)
def test_masks_integers_and_padding_are_no_nan(trace, steps):
    assert trace(steps, "--nan")["status"] == "clean"


def test_a_nan_from_the_host_is_traced_to_its_copy(trace):
    (finding,) = trace("upload/padded:a untyped:b:a", "--nan")["findings"]
    assert finding["nan"]["origin"]["operation"] == "copy"


@pytest.mark.parametrize(("kernel", "between"), [("torch", 0), ("torch", 7), ("own", 20)])
def test_a_write_to_a_freed_tensor_is_followed(trace, kernel, between):
    steps = "upload:a release:b" + " first:c:a" * between + f" {kernel}/root:b:a third:d:b"
    (finding,) = trace(steps, "--nan")["findings"]
    assert finding["launch"]["number"] == between + 1


@pytest.mark.parametrize(
    ("start", "reader"), [(THROUGH_CONST, 2), (FREED_LONG_AGO, 10)], ids=["through const", "freed long ago"]
)
def test_the_reader_of_an_unfollowed_nan_is_not_said_to_have_made_it(trace, start, reader):
    (finding,) = trace(f"{start} third:d:b", "--nan")["findings"]
    assert (finding["launch"]["number"], finding["nan"]["argument"]) == (reader, 1)
    assert finding["nan"]["origin"]["operation"] == "unseen"


@pytest.mark.parametrize("start", [THROUGH_CONST, FREED_LONG_AGO], ids=["through const", "freed long ago"])
def test_an_unfollowed_nan_that_is_left_in_place_is_listed(trace, start):
    results = trace(f"{start} move:b:b", "--nan")
    assert listed(results, "unchecked") == {"move": "its arg:0 held NaN from a write that was not followed"}


def test_a_repeat_restores_a_tensor_that_was_freed_long_ago(trace):
    steps = "upload:a upload:b release:b" + " first:c:a" * 8 + " torch:b:b:1.5" * 4 + " print:b"
    assert trace(steps, "--races")["output"] == trace(steps, "--nan")["output"] != ""


def test_a_race_is_found_and_atomics_are_noise(trace):
    results = trace(HEALTHY.replace("third", "third/race"), "--races")
    assert (named(results), listed(results, "noise")) == (
        [("unrepeatable", 3, "third")],
        {"second": "atomics"},
    )
    assert results["findings"][0]["report"]["first"][0]["index"] == [77]


def test_without_atomics_a_change_in_the_last_bit_is_a_race(trace):
    results = trace("upload:a scatter/atomics:b:a sweep/atomics:c:b", "--races")
    assert (named(results), listed(results, "noise")) == (
        [("unrepeatable", 2, "sweep")],
        {"scatter": "atomics"},
    )


def test_float32_sums_beside_flags_are_not_judged_as_float64(trace):
    results = trace("upload:a scan:b:a", "--races")
    assert (named(results), listed(results, "noise")) == ([], {"scan": "atomics"})
    (finding,) = trace("upload:a scan/race:b:a", "--races")["findings"]
    assert finding["report"]["dtypes"]["actual"] == "float32"
    assert [it["index"] for it in finding["report"]["first"]] == [[155]]


def test_repeats_leave_the_programs_results_as_they_were(trace):
    steps = "upload:a" + " grow:a:a:1.5" * 5 + " print:a"
    assert trace(steps, "--races")["output"] == trace(steps, "--nan")["output"] != ""


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ("upload:a ncclAllReduce/race:b:a", "it communicates"),
        ("upload:a export:b first/race:b:a", "another process may be using"),
        ("point:a:c batched/race:b:a", "stored on the GPU"),
    ],
)
def test_what_cannot_be_undone_is_listed_and_not_repeated(trace, steps, reason):
    results = trace(steps, "--races")
    assert results["status"] == "error" and reason in results["unchecked"][-1]["reason"]


def test_a_result_from_unwritten_memory_is_found(trace):
    results = trace("upload:a first/half:b:a move:c:b third:d:c", "--uninit")
    assert named(results) == [("uninitialised", 3, "third")]
    finding = results["findings"][0]
    assert (finding["report"]["mismatches"], finding["report"]["first"][0]["index"]) == (512, [512])
    assert {it["operand"]: it["bytes"] for it in finding["unwritten"]}["arg:1"] == 2048


def test_a_copy_of_unused_padding_is_remarked_only(trace):
    results = trace("upload:a upload:c first/half:b:a move:c:b third/half:d:c print:d", "--uninit")
    assert results["status"] == "clean"
    assert [it["first"].get("kernel") for it in results["remarks"]] == ["move", None]


def test_with_no_search_named_the_earliest_finding_wins(trace):
    steps = "upload:a first:b:f second/race:c:a root:d:a"
    assert named(trace(steps)) == [("uninitialised", 1, "first")]
    assert [it[0] for it in named(trace(steps, "--keep-going"))] == [
        "uninitialised",
        "unrepeatable",
        "nonfinite",
    ]
