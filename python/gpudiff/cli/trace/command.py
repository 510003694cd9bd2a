"""The command line of `gpudiff trace`."""

import json
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gpudiff.cli import console, initfiles, junit
from gpudiff.cli.run import debugger
from gpudiff.cli.trace import evidence, sources, wording
from gpudiff.cli.trace.results import Results
from gpudiff.cli.trace.runner import Runner
from gpudiff.cli.trace.schema import GoodArgument, Plan, Settings
from gpudiff.cli.trace.searches import Searches
from gpudiff.shell_operands import literal
from gpudiff_common import ranks
from gpudiff_common.errors import Error
from gpudiff_common.protocol.options import Options
from gpudiff_common.syntax import traces


def _settings_of(options: Mapping[str, Any]) -> Settings:
    given = options.get
    return {
        "rule": {
            "rtol": given("rtol"),
            "atol": given("atol"),
            "ulp": given("ulp"),
            "exact": "exact" in options,
        },
        "first_launch": given("from"),
        "last_launch": given("to"),
        "kernels": [it.strip() for it in given("kernels", "").split(",") if it.strip()],
        "keeps_going": "keep_going" in options,
        "keeps_good_arguments": "debug" in options,
    }


def as_json(results: Results) -> dict[str, object]:
    return {
        "status": results.status,
        "launches": results.launches,
        "findings": [{**finding.json, "process": finding.process} for finding in results.findings],
        **{
            key: getattr(results, key)
            for key in ("noise", "unmatched", "unchecked", "remarks", "warnings", "errors")
        },
        "checked": results.checked,
        "last_launches": results.last_launches,
    }


def _write_junit(path: str, program: Sequence[str], results: Results, seconds: float) -> None:
    cases = []
    for kind in dict.fromkeys([*results.checked, *(finding.json["kind"] for finding in results.findings)]):
        texts = [
            wording.of_finding(it, results.processes > 1)
            for it in results.findings
            if it.json["kind"] == kind
        ]
        # A search that another one's finding cut short has not passed.
        outcome = (
            "mismatch" if texts else "skipped" if results.findings or not results.checked[kind] else "pass"
        )
        cases.append(junit.Case(kind, outcome, texts[0] if texts else wording.of_clean(kind, results), texts))
    junit.write(path, program, results.errors, seconds, cases)


def _plan_stop(searches: Searches, runner: Runner, good_arguments: dict[str, GoodArgument]) -> Plan | None:
    finding = next(iter(searches.results.findings), None)
    if not finding or not searches.first:
        return None
    if searches.first.traces[finding.process].latest.get("pid") != searches.first.pid:
        searches.results.warn(
            f"the debugger cannot stop there, since a child process made that launch. Debug the program of "
            f"{finding.process} itself, with: gpu-break --launch {finding.number}"
        )
        return None
    folder = runner.scratch / "debugged"
    folder.mkdir()
    settings = {**runner.settings, **finding.settings, "folder": str(folder), "stop_launch": finding.number}
    (folder / "settings.json").write_text(json.dumps(settings | {"keeps_good_arguments": False}))
    return {
        "launch": finding.json["launch"],
        "settings": str(folder / "settings.json"),
        "environment": runner.environment(),
        "good_arguments": good_arguments,
        "suspect": finding.suspect,
    }


def search(
    program: Sequence[str], options: Mapping[str, Any], scratch: Path, look: Options
) -> tuple[Results, Plan | None]:
    """Gives the results, and with the option "debug" the plan for a stop at the first finding."""
    if not shutil.which(program[0]):
        hint = (
            f" Did you mean ./{program[0]}?"
            if shutil.which(f"./{program[0]}")
            else " Check its path and its mode."
        )
        raise Error(f"there is no program '{program[0]}' that can be run.{hint}")
    report = "junit" in options and ranks.own_file(options["junit"])
    if report:
        junit.check_writable(report)
    started = time.monotonic()
    runner = Runner(scratch, _settings_of(options), options.get("timeout"), quiet="json" in options)
    searches = Searches(runner, program, options)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    searches.run()
    results = searches.results
    sources.add_sources(results)
    good_arguments = [finding.json.pop("good_arguments", {}) for finding in results.findings]
    for finding in results.findings:
        evidence.add_report(finding, look.replace(show=options.get("show", look.show)))
    if report:
        _write_junit(report, program, results, time.monotonic() - started)
    return results, _plan_stop(
        searches, runner, good_arguments[0]
    ) if "debug" in options and good_arguments else None


def _debug(program: Sequence[str], plan: Plan, scratch: Path, chosen: str) -> None:
    path = scratch / "plan.json"
    path.write_text(json.dumps(plan))
    resume = f"python from gpudiff_gdb.trace import stop; stop.from_file({str(path)!a})"
    process = subprocess.Popen(
        [chosen, "-q", "-iex", f"source {initfiles.loader()}", "-ex", resume, "--args", *program]
    )
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    process.wait()


def main(words: list[str]) -> int:
    if not words or words[-1] == "--":
        raise Error(f"the program is missing: put it after --. {traces.SHELL_TRACE.line}")
    program, options = traces.SHELL_TRACE.parse(words, literal, quoted=False)
    if options.get("help"):
        console.show(traces.SHELL_TRACE.help())
        return 0
    traces.check(options)
    chosen = debugger.find(None) if "debug" in options else None
    with tempfile.TemporaryDirectory(prefix="gpudiff-trace-") as scratch:
        look = Options(in_colour=console.has_colour(), width=console.width())
        results, plan = search(program, options, Path(scratch), look)
        console.show(
            json.dumps(as_json(results)) if "json" in options else wording.as_text(results, "gpudiff trace")
        )
        if plan and chosen:
            _debug(program, plan, Path(scratch), chosen)
        elif results.findings and not {"json", "debug"} & options.keys():
            console.show("Next: add --debug to stop there in cuda-gdb.")
    return results.exit_status
