"""`pytest --ptxemu` runs the tests on the emulator, and fails each one that has an error found in it."""

import os
import shlex
import sys
import warnings
from collections import Counter
from collections.abc import Generator

import pytest

import ptxemu
from ptxemu._command import command

SEEN = pytest.StashKey[Counter[tuple[object, ...]]]()


class FindingWarning(UserWarning):
    """A finding whose severity is a warning."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ptxemu")
    group.addoption(
        "--ptxemu", action="store_true", help="run CUDA on the emulator, and fail tests that have errors"
    )
    group.addoption(
        "--ptxemu-options", default="", metavar="OPTIONS", help="for `ptxemu run`, as in '--check all'"
    )


# Before any conftest.py can import a framework.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    options = early_config.known_args_namespace
    if options.ptxemu and not ptxemu.is_running():
        if capture := early_config.pluginmanager.getplugin("capturemanager"):
            capture.stop_global_capturing()
        os.execv(
            command(),
            [
                command(),
                "run",
                *shlex.split(options.ptxemu_options),
                "--",
                sys.executable,
                *sys.orig_argv[1:],
            ],
        )
    return (yield)


def new_findings(config: pytest.Config) -> list[ptxemu.Finding]:
    """One that comes again only has a higher count."""
    seen = config.stash.setdefault(SEEN, Counter())
    new = []
    for finding in ptxemu.findings():
        key = finding.kind, finding.file, finding.line, finding.message
        if finding.count > seen[key]:
            new.append(finding)
        seen[key] = finding.count
    return new


def pytest_collection_finish(session: pytest.Session) -> None:
    if session.config.getoption("ptxemu"):
        new_findings(session.config)  # no test's, so they are left to the run's own report


def check(item: pytest.Item) -> Generator[None, None, None]:
    if not item.config.getoption("ptxemu"):
        return (yield)
    try:
        yield
    finally:
        found = new_findings(item.config)
        errors = [each.text.rstrip() for each in found if each.severity == "error"]
        if errors:
            pytest.fail("\n\n".join(errors), pytrace=False)
        for each in found:
            warnings.warn(FindingWarning(each.text.rstrip()), stacklevel=1)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    yield from check(item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield from check(item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    yield from check(item)
