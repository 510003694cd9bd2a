"""`pytest --gpudiff`. pytest loads this file in every run, so it imports gpudiff only after a failure."""

from collections.abc import Generator
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("gpudiff").addoption(
        "--gpudiff", action="store_true", help="follow a failed comparison of arrays with gpudiff's report"
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: "pytest.CallInfo[None]") -> Generator[None, Any, None]:
    report = (yield).get_result()
    if item.config.getoption("gpudiff") and report.failed and call.excinfo:
        from gpudiff.assertions import explain

        text = explain(call.excinfo.value)
        if text and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("gpudiff", text)
