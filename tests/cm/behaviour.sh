# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# test: quick asan
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

behaves_with() {
	nonic run --fabric "$NONIC_FABRIC-$BASHPID" "$@" -- cm_behaviour >output 2>&1 ||
		fail "$(cat output)"
}

case_roce() {
	behaves_with --devices 2
}

case_infiniband() {
	behaves_with --link-layer infiniband --devices 2
}

case_engine_in_the_daemon() {
	behaves_with --engine daemon
}

run_cases "$@"
