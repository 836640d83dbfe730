# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Raw Ethernet through the verbs API. The arguments are options for the fabric.
# test: quick asan
# test: quick asan name=daemon -- --engine daemon
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

for program in work_queues wq_commands flows raw_packets crowded_port; do
	nonic run --devices 2 "$@" -- "$program" || fail "$program"
done
