"""--good and --against, on the driver double."""

import pytest

from support.tools import line_of
from support.tracing import PROGRAMS, listed, named

GOOD = "upload:a first:b:a second:c:b third:d:c second:e:d print:e"


def changed(old, new):
    assert old in GOOD
    return GOOD.replace(old, new)


def test_equal_runs_are_clean_and_show_their_output_once(trace):
    results = trace(GOOD, good=GOOD)
    assert (results["status"], results["launches"], results["checked"]) == ("clean", 4, {"diverged": 4})
    assert not any(results[key] for key in ("noise", "unmatched", "unchecked", "remarks", "warnings"))
    assert results["output"].count("e[77]") == 1


def test_a_finding_names_the_launch_its_line_and_the_element(trace):
    (finding,) = trace(changed("second:e", "second/bug:e"), good=GOOD)["findings"]
    launch = {"number": 4, "kernel": "second", "call": 2, "grid": [4, 1, 1], "block": [32, 1, 1]}
    assert launch.items() < finding["launch"].items()
    assert finding["launch"]["source"] == line_of(PROGRAMS / "scripted.cpp", "// the launch")
    assert (finding["kind"], finding["argument"], finding["inputs"]) == ("diverged", 0, [])
    assert (finding["report"]["mismatches"], finding["report"]["first"][0]["index"]) == (1, [77])


@pytest.mark.parametrize(
    ("steps", "unmatched"),
    [
        (changed("third", "renamed"), {}),
        (changed("third", "extra:f:a third"), {"extra": "only this run has it"}),
        (changed("third", "first:f:a:3 third"), {"first": "only this run has it"}),
        ("upload:f " + GOOD, {}),
    ],
    ids=["renamed", "added", "added namesake", "other addresses"],
)
def test_other_code_with_the_same_results_is_not_blamed(trace, steps, unmatched):
    results = trace(steps, good=GOOD)
    assert (named(results), listed(results, "unmatched")) == ([], unmatched)
    results = trace(GOOD, good=steps)
    assert (named(results), listed(results, "unmatched").keys()) == ([], unmatched.keys())
    found = trace(steps.replace("second:e", "second/bug:e"), good=GOOD)
    assert named(found) == [("diverged", 4 + len(unmatched), "second")]


def test_a_bug_in_a_renamed_kernel_is_found(trace):
    assert named(trace(changed("third", "renamed/bug"), good=GOOD)) == [("diverged", 3, "renamed")]


def test_rounding_is_noise_and_hides_no_later_bug(trace):
    rounded = changed("first", "first/rounding").replace("third", "third/rounding")
    results = trace(rounded, good=GOOD)
    assert (named(results), listed(results, "noise")) == ([], {"first": "rounding", "third": "rounding"})
    results = trace(rounded.replace("second:e", "second/bug:e"), good=GOOD)
    assert named(results) == [("diverged", 4, "second")]
    assert results["findings"][0]["report"]["mismatches"] == 1
    assert named(trace(rounded, "--exact", good=GOOD)) == [("diverged", 1, "first")]


def test_the_users_tolerance_decides(trace):
    assert trace(changed("third", "third/bug"), "--atol", "2", good=GOOD)["status"] == "clean"


@pytest.mark.parametrize(("old", "new"), [("first", "first/race"), ("upload", "upload/random")])
def test_what_varies_in_the_good_run_too_is_not_blamed(trace, old, new):
    varying = changed(old, new)
    results = trace(varying, good=varying)
    assert not named(results) and "varies from run to run" in results["unchecked"][0]["reason"]
    assert named(trace(varying.replace("third", "third/bug"), good=varying)) == [("diverged", 3, "third")]


def test_a_bug_in_a_kernel_with_atomics_is_found(trace):
    steps = changed("third", "third/bug")
    assert named(trace(steps, good=changed("third", "third/atomics"))) == [("diverged", 3, "third")]


def test_inputs_that_differ_are_traced_to_their_copy(trace):
    (finding,) = trace(changed("upload:a", "upload:a::9"), good=GOOD)["findings"]
    (differing,) = finding["inputs"]
    assert (finding["launch"]["number"], differing["argument"]) == (1, 1)
    assert differing["origin"]["operation"] == "copy"
    assert differing["origin"]["source"] == line_of(PROGRAMS / "scripted.cpp", "// the upload")


def test_a_scalar_that_differs_is_named(trace):
    (finding,) = trace(changed("third:d:c", "third:d:c:0.25"), good=GOOD)["findings"]
    assert finding["scalars"] == [{"argument": 2, "value": "0.25", "good": "0.5"}]


def test_a_result_that_no_kernel_explains_is_remarked(trace):
    results = trace(GOOD.replace("print", "extra:e:e print"), good=GOOD)
    assert "the good run never had" in results["remarks"][0]["reason"]


def test_options_choose_the_launches(trace):
    steps = changed("first", "first/bug").replace("third", "third/bug")
    assert [it[1] for it in named(trace(steps, "--keep-going", good=GOOD))] == [1, 3]
    late = changed("third", "third/bug")
    assert trace(late, "--to", "2", good=GOOD)["checked"] == {"diverged": 2}
    assert named(trace(late, "--from", "2", good=GOOD)) == [("diverged", 3, "third")]
    assert named(trace(late, "--kernels", "th*", good=GOOD)) == [("diverged", 3, "third")]
    assert trace(late, "--kernels", "nothing", good=GOOD)["status"] == "error"


def test_hashes_alone_give_no_report(trace, tmp_path):
    assert trace(GOOD, "--record", tmp_path)["status"] == "clean"
    assert trace(GOOD, "--against", tmp_path)["status"] == "clean"
    results = trace(changed("third", "third/bug"), "--against", tmp_path)
    assert named(results) == [("diverged", 3, "third")] and results["findings"][0]["report"] is None
    assert "may be rounding" in results["warnings"][0]
    assert not named(trace(changed("third", "third/atomics"), "--against", tmp_path))


def test_a_recording_of_some_launches_is_compared_with_the_same(trace, tmp_path):
    trace(GOOD, "--record", tmp_path, "--from", "3")
    results = trace(GOOD, "--against", tmp_path)
    assert (results["status"], results["checked"], results["unmatched"]) == ("clean", {"diverged": 2}, [])
    assert "recorded with another --from" in trace(GOOD, "--against", tmp_path, "--from", "2")["error"]


def test_recorded_data_tells_rounding_from_a_bug(trace, tmp_path):
    trace(GOOD, "--record", tmp_path, "--data")
    results = trace(changed("first", "first/rounding").replace("third", "third/bug"), "--against", tmp_path)
    assert (named(results), listed(results, "noise")) == ([("diverged", 3, "third")], {"first": "rounding"})
    assert results["findings"][0]["report"]["mismatches"] == 1


def test_each_run_gets_the_same_input(trace):
    steps = changed("upload", "upload/stdin")
    assert named(trace(steps.replace("third", "third/bug"), good=steps, input="4\n")) == [
        ("diverged", 3, "third")
    ]


def test_a_good_program_that_fails_is_an_error(trace):
    assert "the good program exited with status 3" in trace(GOOD, good=GOOD + " exit")["error"]
