# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The other tests show that nonic needs no privileges only if they really have none.
# test: quick
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

case_no_capabilities() {
	((EUID != 0)) || skip "there is no other user here"
	expect_match /proc/self/status '^CapEff:\s+0+$'
	expect_match /proc/self/status '^CapPrm:\s+0+$'
}

run_cases "$@"
