# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Stock perftest on one host, against UCX over shared memory and against the machine's floors."""

import subprocess
import time
from functools import partial

from harness import (BUILD, MIB, Failure, Row, bandwidth_mib, client_and_server, figure,
                     latency_us, million_per_second, next_port, nonic, perftest, pinned, program)

HEAP = nonic("--shared-heap")


def iterations(size: int, total: int = 2 << 30, most: int = 2_000_000) -> int:
    return max(200, min(most, total // size))


def ucx(test: str, size: int, count: int, transports: str = "sm,self") -> list[float]:
    port = next_port()
    tool = ["env", f"UCX_TLS={transports}", "ucx_perftest", "-p", str(port)]
    text = client_and_server(
        [*pinned(0), *tool],
        [*pinned(1), *tool, "127.0.0.1", "-t", test, "-s", str(size), "-n", str(count),
         "-w", str(min(count // 10, 10_000))], port)
    for line in text.splitlines():
        if line.startswith("Final:"):
            return [float(word) for word in line.split()[1:]]
    raise Failure(f"ucx_perftest printed no result:\n{text}")


def ucx_latency(size: int) -> float:
    return ucx("tag_lat", size, iterations(size, 256 * MIB, 200_000))[1]


def ucx_bandwidth(size: int) -> float:
    return ucx("tag_bw", size, iterations(size))[5]


def ucx_tcp_latency() -> float:
    return ucx("tag_lat", 8, 20_000, "tcp")[1]


def latency(tool: str, size: int, *arguments: str, prefix: list[str] | None = None,
            most: int = 100_000) -> float:
    return latency_us(perftest(tool, size, iterations(size, 256 * MIB, most), *arguments,
                               server=prefix, client=prefix))


def bandwidth(tool: str, size: int, prefix: list[str] | None = None,
              most: int = 2_000_000) -> float:
    # -N leaves out the peak, which perftest takes quadratic time to work out.
    return bandwidth_mib(perftest(tool, size, iterations(size, most=most), "-N",
                                  server=prefix, client=prefix))


def write_rate(list_length: int) -> float:
    return million_per_second(perftest("ib_write_bw", 8, 320_000, "-N", "-l", str(list_length)))


def floor(*arguments: str) -> float:
    return figure([program("floors"), *arguments])


def cold_start_ms() -> float:
    command = [str(BUILD / "bin" / "nonic"), "run", "--fabric", f"cold-{time.time_ns()}", "true"]
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return (time.perf_counter() - start) * 1000


def send_bandwidth_row(size: int, label: str) -> Row:
    return Row(f"host/send-bw-{label.replace(' ', '')}", f"`ib_send_bw`, {label}",
               partial(bandwidth, "ib_send_bw", size), "UCX `tag_bw`",
               partial(ucx_bandwidth, size), "MiB/s", at_least=1.2, at_least_when_far=1)


def model_latency_row(model: str) -> Row:
    return Row(f"models/{model}-send-lat", f"`ib_send_lat`, 8 B, `--model {model}`",
               partial(latency, "ib_send_lat", 8, prefix=nonic("--model", model), most=20_000),
               "UCX `tag_lat` over loopback TCP", ucx_tcp_latency, "us", at_most=1)


ROWS = [
    Row("host/send-lat", "`ib_send_lat`, 8 B", partial(latency, "ib_send_lat", 8),
        "UCX `tag_lat`", partial(ucx_latency, 8), "us", at_most=0.8),
    Row("host/send-rate", "`ib_send_bw`, 8 B",
        lambda: million_per_second(perftest("ib_send_bw", 8, iterations(8), "-N")),
        "UCX `tag_bw`", lambda: ucx("tag_bw", 8, iterations(8))[7] / 1e6, "M/s", at_least=1.5),
    send_bandwidth_row(4096, "4 KiB"),
    send_bandwidth_row(65536, "64 KiB"),
    send_bandwidth_row(MIB, "1 MiB"),
    Row("host/write-bw", "`ib_write_bw`, 64 KiB", partial(bandwidth, "ib_write_bw", 65536),
        "`process_vm_writev`", partial(floor, "writev", "65536"), "MiB/s", at_least=0.9,
        placed=False),
    Row("host/read-bw", "`ib_read_bw`, 64 KiB", partial(bandwidth, "ib_read_bw", 65536),
        "`process_vm_readv`", partial(floor, "readv", "65536"), "MiB/s", at_least=0.9,
        placed=False),
    Row("host/write-lat", "`ib_write_lat`, 8 B", partial(latency, "ib_write_lat", 8),
        "`process_vm_writev`, last byte last", partial(floor, "write-latency"), "us", at_most=1.2),
    Row("host/write-list", "`ib_write_bw`, 8 B, 16 in a post", partial(write_rate, 16),
        "one at a time", partial(write_rate, 1), "M/s", at_least=2.5, placed=False),
    Row("host/heap-write-bw", "`ib_write_bw`, 64 KiB, `--shared-heap`",
        partial(bandwidth, "ib_write_bw", 65536, HEAP),
        "`memcpy`", partial(floor, "memcpy", "65536"), "MiB/s", at_least=0.85, placed=False),
    Row("host/heap-write-lat", "`ib_write_lat`, 8 B, `--shared-heap`",
        partial(latency, "ib_write_lat", 8, prefix=HEAP),
        "a cache line between cores", partial(floor, "line"), "us", at_most=1.3),
    Row("host/event-lat", "`ib_send_lat -e`, 8 B",
        partial(latency, "ib_send_lat", 8, "-e", most=10_000),
        "an eventfd wake-up", partial(floor, "eventfd"), "us", at_most=1.3),
    Row("bounds/send-lat", "A bare cache line between cores",
        partial(floor, "line"), "UCX `tag_lat`", partial(ucx_latency, 8), "us"),
    Row("bounds/send-bw-4KiB", "A bare ring, 4 KiB copied in and out",
        partial(floor, "ring", "4096"), "UCX `tag_bw`", partial(ucx_bandwidth, 4096), "MiB/s"),
    Row("bounds/write-bw", "`process_vm_writev`, 64 KiB and the byte that proves the pid",
        partial(floor, "canary-writev", "65536"), "without that byte",
        partial(floor, "writev", "65536"), "MiB/s", placed=False),
    Row("models/mlx5-trapped", "`ib_send_lat`, 8 B, `--model mlx5`",
        partial(latency, "ib_send_lat", 8, prefix=nonic("--model", "mlx5")),
        "the same with `--engine daemon`",
        partial(latency, "ib_send_lat", 8, most=5000,
                prefix=nonic("--model", "mlx5", "--engine", "daemon")), "us", at_most=0.2),
    model_latency_row("mlx5"),
    model_latency_row("hns"),
    model_latency_row("mana"),
    Row("models/efa-srd-lat", "`ib_send_lat -c SRD`, 8 B, `--model efa`",
        partial(latency, "ib_send_lat", 8, "-c", "SRD", "-x", "0", most=20_000,
                prefix=nonic("--model", "efa")),
        "UCX `tag_lat` over loopback TCP", ucx_tcp_latency, "us", at_most=1),
    Row("control/cold-start", "`nonic run true`, cold", cold_start_ms, "", None, "ms", at_most=50,
        placed=False),
    Row("control/reg-mr", "`ibv_reg_mr`, 4 KiB",
        lambda: figure([*nonic(), program("verbs"), "reg-mr"]),
        "a socket round trip", partial(floor, "socket"), "us", at_most=3, placed=False),
]
