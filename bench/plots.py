# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Draws latency and bandwidth over message size."""

import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import ALIKE, placement
from rows.one_host import HEAP, bandwidth, latency, ucx_bandwidth, ucx_latency

SIZES = [8, 64, 512, 4096, 32768, 262144, 2097152]
LABELS = ["8", "64", "512", "4 Ki", "32 Ki", "256 Ki", "2 Mi"]
ROUNDS = 3
PATIENCE_S = 300
PROBES = 51

Series = dict[str, Callable[[int], float]]


def measure_all(series: Series, line: float) -> dict[tuple[str, int], float]:
    """Each point's median in one placement of the CPUs, or a gap if that does not come back."""
    def is_in_place() -> bool:
        return line / ALIKE <= placement() <= line * ALIKE

    values: dict[tuple[str, int], list[float]] = {
        (label, size): [] for size in SIZES for label in series}
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        (label, size), fewest = min(values.items(), key=lambda item: len(item[1]))
        if len(fewest) == ROUNDS:
            break
        if is_in_place():
            value = series[label](size)
            if is_in_place():
                fewest.append(value)
    return {point: statistics.median(got) if got else math.nan for point, got in values.items()}


def draw(path: Path, quantity: str, series: Series) -> None:
    import matplotlib  # type: ignore[import,unused-ignore]
    from matplotlib.figure import Figure  # type: ignore[import,unused-ignore]

    line = statistics.median_low(placement() for _ in range(PROBES))
    points = measure_all(series, line)
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nonic"})
    figure = Figure(figsize=(7, 4), layout="tight")
    axes = figure.subplots()
    for label in series:
        axes.loglog(SIZES, [points[label, size] for size in SIZES], marker="o", label=label)
    axes.set_xticks(SIZES, LABELS)
    axes.set_xticks([], minor=True)
    axes.set(xlabel="message size (bytes)", ylabel=quantity,
             title=f"a cache line crosses in {line * 1000:.0f} ns")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw_all(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    draw(directory / "latency.svg", "one-way latency (us)", {
        "ib_send_lat": partial(latency, "ib_send_lat"),
        "ib_write_lat": partial(latency, "ib_write_lat", most=20_000),
        "ib_write_lat, --shared-heap": partial(latency, "ib_write_lat", prefix=HEAP),
        "UCX tag_lat": ucx_latency,
    })
    draw(directory / "bandwidth.svg", "bandwidth (MiB/s)", {
        "ib_send_bw": partial(bandwidth, "ib_send_bw"),
        "ib_write_bw": partial(bandwidth, "ib_write_bw", most=100_000),
        "ib_write_bw, --shared-heap": partial(bandwidth, "ib_write_bw", prefix=HEAP),
        "UCX tag_bw": ucx_bandwidth,
    })
