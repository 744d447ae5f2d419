"""Each benchmark times painbench and a baseline, checks that their results agree, and reports the speed ratio."""

from time import perf_counter

import pytest
from tabulate import tabulate

SUMMARY_ROWS = []


@pytest.fixture
def compare_speed(benchmark):
    def time_both(description, run_painbench, run_baseline, *, rounds=3, setup=None, baseline_scale=1):
        """Return both results, and record the ratio of the fastest rounds.

        `baseline_scale` multiplies the time of a baseline that does only a fraction of the work.
        """
        baseline_durations = []
        for _ in range(rounds):
            start = perf_counter()
            expected = run_baseline()
            baseline_durations.append(perf_counter() - start)
        actual = benchmark.pedantic(run_painbench, setup=setup, rounds=rounds)
        baseline_seconds = min(baseline_durations) * baseline_scale
        painbench_seconds = benchmark.stats.stats.min
        ratio = baseline_seconds / painbench_seconds
        benchmark.extra_info.update(baseline=baseline_seconds, ratio=ratio)
        SUMMARY_ROWS.append((description, baseline_seconds, painbench_seconds, ratio))
        return actual, expected

    return time_both


def pytest_terminal_summary(terminalreporter):
    if SUMMARY_ROWS:
        header = ["Work", "Baseline (s)", "painbench (s)", "Times as fast"]
        terminalreporter.write_line(tabulate(SUMMARY_ROWS, header, tablefmt="pipe", floatfmt=".4g"))
