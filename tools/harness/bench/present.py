"""A report as Markdown tables, and its sweep as a plot."""

import statistics
from collections.abc import Iterable
from pathlib import Path

from harness.bench.jobs import PEERS, PRODUCT, Measurement, Report
from harness.workloads import SETS, SWEEP_KINDS, SWEEP_LENGTHS

Row = list[str]


def markdown(rows: list[Row], *, text_columns: int = 1) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(row: Row) -> str:
        cells = (
            cell.ljust(width) if i < text_columns else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        return f"| {' | '.join(cells)} |"

    rule = ["-" * (n - 1) + "-:"[i >= text_columns] for i, n in enumerate(widths)]
    return "\n".join(map(line, [rows[0], rule, *rows[1:]]))


def _ratio(a: float | None, b: float | None) -> float | None:
    return a / b if a and b else None


def _number(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def _mean(ratios: Iterable[float | None]) -> str:
    """A mean that lacks some rows says how many it has."""
    ratios = list(ratios)
    known = [ratio for ratio in ratios if ratio]
    if not known:
        return "-"
    count = "" if len(known) == len(ratios) else f" ({len(known)})"
    return _number(statistics.geometric_mean(known)) + count


class Times:
    """Microseconds by workload and runner. A wrong result has no time."""

    def __init__(self, report: Report) -> None:
        self.rate = float(report.machine["copy_bytes_per_second"])
        self.all = report.measurements
        self.unforced = {(m.workload, m.runner): m for m in self.all if not m.schedule}
        used = {m.runner for m in self.all}
        self.runners = [name for name in (PRODUCT, *PEERS) if name in used]

    def of(self, workload: str, runner: str) -> float | None:
        found = self.unforced.get((workload, runner))
        return found.microseconds if found and not found.failure else None

    def floor(self, workload: str) -> float | None:
        sizes = (m.least_bytes for m in self.all if m.workload == workload)
        return _ratio(next(filter(None, sizes), None), self.rate / 1e6)

    def best_peer(self, workload: str) -> float | None:
        return min(filter(None, (self.of(workload, p) for p in PEERS)), default=None)

    def ratios(self, workload: str) -> list[float | None]:
        own = self.of(workload, PRODUCT)
        return [
            _ratio(own, self.floor(workload)),
            _ratio(own, self.best_peer(workload)),
        ]


def _table(times: Times, names: list[str]) -> str:
    rows = [["Workload", "Floor", *times.runners, "/ floor", "/ best peer"]]
    for name in names:
        cells = [times.floor(name), *(times.of(name, r) for r in times.runners)]
        ratios = map(_number, times.ratios(name))
        rows.append([name, *(_number(cell, 0) for cell in cells), *ratios])
    over_floor = (
        _mean(_ratio(times.of(name, runner), times.floor(name)) for name in names)
        for runner in times.runners
    )
    means = map(_mean, zip(*map(times.ratios, names), strict=True))
    rows.append(["Geometric mean", "1", *over_floor, *means])
    best = _mean(_ratio(times.best_peer(name), times.floor(name)) for name in names)
    return f"{markdown(rows)}\n\nThe best peer of each row, over the floor: {best}"


def _forced_table(times: Times) -> str:
    rows = [["Workload", "Forced schedule", "us", "/ floor", "/ unforced"]]
    for m in times.all:
        if m.schedule and not m.failure:
            others = times.floor(m.workload), times.of(m.workload, PRODUCT)
            ratios = (_number(_ratio(m.microseconds, other)) for other in others)
            rows.append([m.workload, m.schedule, _number(m.microseconds, 1), *ratios])
    return markdown(rows, text_columns=2) if rows[1:] else ""


def _first_calls(times: Times) -> str:
    def median(runner: str) -> str:
        calls = (m for m in times.unforced.values() if m.runner == runner)
        seconds = [m.first_call_seconds for m in calls if m.first_call_seconds]
        return f"{runner} {_number(statistics.median(seconds) if seconds else None, 3)}"

    return f"Median first call, in seconds: {', '.join(map(median, times.runners))}"


def progress(m: Measurement) -> str:
    label = " ".join(filter(None, [m.workload, m.runner, m.schedule]))
    time = f" {m.microseconds:.1f} us" if m.microseconds else ""
    failure = " ".join(m.failure.split())[:240]
    return f"{label}:{time} {failure or '; '.join(m.launches)}".rstrip()


def summary(report: Report) -> str:
    times = Times(report)
    facts = dict(report.machine, copy_bytes_per_second=f"{times.rate:.3g}")
    sections = ["\n".join(progress(m) for m in times.all if m.failure)]
    sections += [", ".join(f"{key}: {value}" for key, value in facts.items())]
    measured = {m.workload for m in times.all}
    for group in SETS.values():
        if names := [workload.name for workload in group if workload.name in measured]:
            sections.append(_table(times, names))
    sections += [_forced_table(times), _first_calls(times)]
    return "\n\n".join(filter(None, sections))


def plot_sweep(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure

    times = Times(report)
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    panels = figure.subplots(1, len(SWEEP_KINDS), sharey=True)
    for panel, kind in zip(panels, SWEEP_KINDS, strict=True):
        for runner in times.runners:
            points = {
                n: ratio
                for n in SWEEP_LENGTHS
                if (
                    ratio := _ratio(
                        times.of(f"{kind}/{n}", runner), times.floor(f"{kind}/{n}")
                    )
                )
            }
            panel.plot(list(points), list(points.values()), ".-", label=runner)
        panel.set_xscale("log", base=2)
        panel.set_yscale("log", base=2)
        panel.yaxis.set_major_formatter("{x:g}")
        panel.set(title=kind.replace("_", " "), xlabel="row length")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("time over the floor")
    panels[0].legend()
    figure.suptitle(str(report.machine["device"]))
    figure.savefig(path)
