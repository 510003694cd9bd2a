"""A program's own gpudiff::check under `gpudiff run`."""

from xml.etree import ElementTree

import pytest

from support.lockstep import AS_REFERENCE


@pytest.fixture
def run(stage, program, gdb, tmp_path):
    """Against the program itself, with four good steps. Gives the results."""

    def run(status, arguments, *options, env=None, checks=""):
        (tmp_path / "checks.gdb").write_text(checks)
        stage.start(program, "steps", 4, env=AS_REFERENCE)
        script = ["-x", tmp_path / "checks.gdb"] * bool(checks)
        return stage.gpudiff_run(gdb, status, *options, *script, "--", program, *arguments.split(), env=env)

    return run


def counts(results):
    (checks,) = results["watches"]
    assert checks["name"] == "gpudiff::check"
    return checks["matches"], checks["mismatches"], checks["errors"]


def test_matching_checks_need_no_watch(run):
    assert counts(run(0, "steps 4")) == (4, 0, 0)


def test_a_mismatch_ends_the_run_and_is_in_the_reports(run, any_debugger, tmp_path):
    results = run(1, "steps 4 2", "--debugger", any_debugger, "--junit", tmp_path / "out.xml")
    assert (counts(results), results["finished"], results["errors"]) == ((1, 1, 0), False, [])
    stop = results["watches"][0]["first_mismatch"]
    assert (stop["hit"], stop["last_match"], stop["reports"][0]["first"][0]["index"]) == (2, 1, [500])
    failure = ElementTree.parse(tmp_path / "out.xml").find(".//failure").text
    assert "check 2 failed at lockstep.cpp:" in failure and "MISMATCH  1 of 1,024" in failure


@pytest.mark.parametrize(
    ("setting", "options", "matches"),
    [("stop", ["--keep-going"], 3), ("continue", [], 3), ("abort", [], 1), ("abort", ["--keep-going"], 1)],
)
def test_a_mismatch_is_one_whatever_the_program_does_about_it(run, setting, options, matches):
    results = run(1, "steps 4 2", *options, env={"GPUDIFF_ON_MISMATCH": setting})
    assert (counts(results), results["finished"]) == ((matches, 1, 0), matches == 3)


@pytest.mark.parametrize(
    ("arguments", "matches", "message"),
    [("steps 6", 4, "has ended after 4 checks"), ("disagreements", 0, "only the program names it")],
)
def test_a_check_that_cannot_be_made_is_an_error(run, arguments, matches, message):
    results = run(2, arguments, "--keep-going")
    assert counts(results) == (matches, 0, 1) and message in results["watches"][0]["first_error"]["text"]


def test_another_sigtrap_after_a_mismatch_is_an_error(run):
    results = run(2, "trapped 4 4", "--keep-going")
    assert counts(results) == (3, 1, 0) and "stopped with SIGTRAP" in results["errors"][0]


def test_a_mismatch_that_cannot_be_written_down_is_an_error(run):
    checks = "set environment GPUDIFF_JOURNAL=/dev/full"
    results = run(2, "steps 4 2", env={"GPUDIFF_ON_MISMATCH": "continue"}, checks=checks)
    assert "stopped with SIGTRAP" in results["errors"][0]


def test_a_rank_meets_the_reference_that_was_started_beside_it(run, stage):
    stage.env |= {"SLURM_PROCID": "3", "GPUDIFF_TIMEOUT": "60"}
    assert counts(run(0, "steps 4")) == (4, 0, 0)
