# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The connection manager."""

from harness import Row, figure, nonic, program

ROWS = [
    Row("cm/connections", "rdma_cm connect and disconnect, with QPs, one at a time",
        lambda: figure([*nonic(), program("connections")]), "", None, "/s", at_least=2000,
        placed=False),
]
