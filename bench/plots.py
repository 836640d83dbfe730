# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Draws latency and bandwidth over message size."""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rows.one_host import HEAP, bandwidth, latency, ucx_bandwidth, ucx_latency

SIZES = [8, 64, 512, 4096, 32768, 262144, 2097152]
LABELS = ["8", "64", "512", "4 Ki", "32 Ki", "256 Ki", "2 Mi"]
ROUNDS = 3

Series = dict[str, Callable[[int], float]]


def draw(path: Path, quantity: str, series: Series) -> None:
    import matplotlib  # type: ignore[import,unused-ignore]
    from matplotlib.figure import Figure  # type: ignore[import,unused-ignore]

    samples = [[[measure(size) for measure in series.values()] for _ in range(ROUNDS)]
               for size in SIZES]
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nonic"})
    figure = Figure(figsize=(7, 4), layout="tight")
    axes = figure.subplots()
    for index, label in enumerate(series):
        medians = [statistics.median(one[index] for one in rounds) for rounds in samples]
        axes.loglog(SIZES, medians, marker="o", label=label)
    axes.set_xticks(SIZES, LABELS)
    axes.set_xticks([], minor=True)
    axes.set(xlabel="message size (bytes)", ylabel=quantity)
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
