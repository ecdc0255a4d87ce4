"""For an ordinary user, a test is skipped if the machine refuses it a privilege. Root gets no such excuse."""

import os
import re

import pytest

REFUSALS = {
    "perf events": r"perf_event_paranoid|forbids perf_event_open|No permission to enable",
    "a namespace": r"unshare failed: Operation not permitted",
}


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if not (report.failed and call.excinfo and os.geteuid()):
        return
    for privilege, refusal in REFUSALS.items():
        if re.search(refusal, str(call.excinfo.value)):
            report.outcome = "skipped"
            report.longrepr = (str(item.path), 1, f"Skipped: this user is refused {privilege}")
