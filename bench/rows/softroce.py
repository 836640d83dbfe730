# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Stock perftest on nonic and on Soft-RoCE, in the same emulated guests."""

import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial

from harness import (BUILD, SOURCE, Row, Unavailable, bandwidth_mib, finish, latency_us, output,
                     started)

ROUNDS = 5
TIME_LIMIT = 900

Results = dict[tuple[str, str], list[list[float]]]


def guest(work: str, role: str, *options: str) -> list[str]:
    root = subprocess.run([SOURCE / "buildlib" / "debian13", "path"], capture_output=True,
                          text=True).stdout.strip()
    if not root or not shutil.which("qemu-system-x86_64"):
        raise Unavailable("it needs QEMU and the Debian 13 root, which `./build.sh test-all` makes")
    return [str(SOURCE / "tests" / "wire" / "softroce-guest"), root, "--work", work, "--timeout",
            str(TIME_LIMIT), *options, "--", "bash", "guest.sh", role, str(ROUNDS)]


def run_two_guests(work: str) -> str:
    """They meet on a bridge in a network namespace of their own."""
    bridge = ("ip link add lan up type bridge && for tap in tap0 tap1; do ip tuntap add $tap mode "
              'tap && ip link set $tap master lan txqueuelen 4096 up; done && echo && exec "$@"')
    with started(["unshare", "--net", "sh", "-c", bridge, "sh",
                  *guest(work, "server", "--tap", "tap0")]) as server:
        if not (server.stdout and server.stdout.readline() == "\n"):
            raise Unavailable("tap devices cannot be made")
        text = output(["nsenter", f"--net=/proc/{server.pid}/ns/net",
                       *guest(work, "client", "--tap", "tap1", "--addr", "192.0.2.3/24")],
                      TIME_LIMIT)
        finish(server)
    return text


@cache
def all_rounds(guests: int) -> Results:
    """Booting is slow, so one boot measures every round of both rows."""
    with tempfile.TemporaryDirectory() as work:
        for folder in "bin", "lib":
            shutil.copytree(BUILD / folder, f"{work}/{folder}", symlinks=True)
        shutil.copy(SOURCE / "bench" / "guest.sh", work)
        text = (output(guest(work, "both", "--cpus", "2"), TIME_LIMIT) if guests == 1
                else run_two_guests(work))
    results: Results = defaultdict(list)
    for words in map(str.split, text.splitlines()):
        if words[:1] in (["nonic"], ["rxe"]):
            results[words[0], words[1]].append([float(word) for word in words[2:]])
    return results


def next_round(guests: int, tool: str, read: Callable[[list[float]], float], device: str) -> float:
    return read(all_rounds(guests)[device, tool].pop(0))


def rows(guests: int, name: str, where: str, times_better: float) -> list[Row]:
    latency = partial(next_round, guests, "ib_send_lat", latency_us)
    bandwidth = partial(next_round, guests, "ib_write_bw", bandwidth_mib)
    return [
        Row(f"softroce/{name}-send-lat", f"`ib_send_lat`, 8 B, {where}", partial(latency, "nonic"),
            "Soft-RoCE", partial(latency, "rxe"), "us", at_most=1 / times_better, rounds=ROUNDS,
            placed=False),
        Row(f"softroce/{name}-write-bw", f"`ib_write_bw`, 64 KiB, {where}",
            partial(bandwidth, "nonic"), "Soft-RoCE", partial(bandwidth, "rxe"), "MiB/s",
            at_least=times_better, rounds=ROUNDS, placed=False),
    ]


ROWS = [*rows(1, "one", "in one emulated guest", 10), *rows(2, "two", "between two guests", 1)]
