# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Direct verbs on raw Ethernet queues.
# test: quick asan
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

nonic run -- direct_ethernet
