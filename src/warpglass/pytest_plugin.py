"""`pytest --warpglass=h100` runs a project's GPU tests on the model. Without the option this does nothing."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

import pytest

from warpglass.errors import Error

if TYPE_CHECKING:
    from warpglass.records.findings import Finding
    from warpglass.runtime.python.counters import Recorder
    from warpglass.runtime.python.host import Host

HOST: pytest.StashKey[Host] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warpglass", "running GPU tests on a CPU model")
    group.addoption("--warpglass", metavar="GPU", help="model this board, such as h100, or a TOML file")
    group.addoption("--warpglass-check", action="store_true", help="fail a test whose kernels have a bug")
    group.addoption(
        "--warpglass-seed", type=int, metavar="N", help="check in another order of blocks and warps"
    )
    group.addoption(
        "--warpglass-timeout", type=float, metavar="SECONDS", help="fail a test at a launch that takes longer"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may look for the GPU as it is imported."""
    options = early_config.known_args_namespace
    checks = options.warpglass_check or options.warpglass_seed is not None
    if options.warpglass is None and not checks:
        return
    from warpglass.api.gpu import GPU
    from warpglass.checks.options import Options
    from warpglass.records.launch import Watch
    from warpglass.runtime.checker import Checker
    from warpglass.runtime.launcher import Choice, Launcher
    from warpglass.runtime.python import adapters
    from warpglass.runtime.python.host import Host

    watch = Watch(options.warpglass_timeout)
    try:
        gpu = GPU() if options.warpglass is None else GPU(options.warpglass)
        launcher = (
            Checker(gpu, Options.of(seed=options.warpglass_seed), Choice()) if checks else Launcher(gpu)
        )
        host = Host(launcher, lambda name: nullcontext(watch))
        adapters.install(host)
    except Error as error:
        raise pytest.UsageError(f"--warpglass: {error}") from None
    early_config.stash[HOST] = host
    early_config.pluginmanager.register(
        _Verdicts(host, launcher.take_findings if isinstance(launcher, Checker) else list)
    )


class _Verdicts:
    """Fails a test that the model could not serve, or whose kernel faulted, and lets the next one run."""

    def __init__(self, host: Host, take_findings: Callable[[], Sequence[Finding]]) -> None:
        self._host = host
        self._take_findings = take_findings

    def pytest_report_header(self) -> str:
        return f"warpglass: a model of {self._host.cuda.device.title}"

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if problem := self._problem():
            report.outcome, report.longrepr = "failed", problem
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if problem := self._problem():
            report.longrepr = f"{problem}\n\n{report.longreprtext}".strip()
            report.outcome = "failed"
        return report

    def _problem(self) -> str | None:
        host = self._host
        stop = host.take_stop()
        if stop and not isinstance(stop, Error):
            raise stop  # Ctrl-C, for one.
        # A test that was given its fault as an error may have expected it.
        cuda = host.cuda
        unseen = cuda.failure if cuda.state.fault and not cuda.state.fault_returned else None
        cuda.forget_errors()
        # A fault that ended a launch is judged as it is without checking.
        problems = [
            *filter(None, [stop or unseen]),
            *(each for each in self._take_findings() if not each.is_fatal),
        ]
        return "\n\n".join(f"warpglass: {each}" for each in problems) or None


@pytest.fixture
def warpglass(request: pytest.FixtureRequest) -> Recorder:
    """`with warpglass.profile()` models the launches in a block, and `.check()` checks them."""
    if HOST not in request.config.stash:
        pytest.skip("reads the counters of a modelled GPU: run pytest with --warpglass=h100")
    from warpglass.runtime.python.counters import Recorder

    return Recorder(request.config.stash[HOST])
