# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# --tap, with Linux's network stack on the other end.
# test: quick asan
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"
. "$NONIC_SOURCE_DIR/tests/ethernet/own_tap.sh"

if [[ -z ${NONIC_TEST_OWN_NETWORK-} ]]; then
	in_own_network bash "$0" "$@"
	exit
fi
make_tap
ip neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev tap0

attach() {
	nonic up --tap tap0
	trap 'nonic down' EXIT
	wait_for tap_is_up
}

case_kernel_as_peer() {
	attach
	nonic run -- kernel_peer
}

case_missing_tap() {
	expect_status 125 nonic run --tap tap9 -- true
	expect_match output 'make tap9 first'
	! ip link show tap9 2>/dev/null || fail "it made a tap"
}

case_not_a_tap() {
	expect_status 125 nonic run --tap lo -- true
	expect_match output 'lo, which is not a tap'
}

case_busy_tap() {
	attach
	expect_status 125 nonic run --fabric second --tap tap0 -- true
	expect_match output 'another program has open'
}

run_cases "$@"
