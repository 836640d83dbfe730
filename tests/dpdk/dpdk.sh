# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What the DPDK tests of each model share.
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"
. "$NONIC_SOURCE_DIR/tests/ethernet/own_tap.sh"

# testpmd [--devargs ARGS] CASE... -- OPTION...
testpmd() {
	require dpdk-testpmd
	python3 "$NONIC_SOURCE_DIR/tests/dpdk/testpmd.py" "$@"
}

# testpmd_on_tap OPTION...: the kernel pings testpmd.
testpmd_on_tap() {
	require ping
	# shellcheck disable=SC2016
	in_own_network bash -c '. "$NONIC_SOURCE_DIR/tests/dpdk/dpdk.sh"
		make_tap
		testpmd ping -- --tap tap0 "$@"' testpmd "$@"
}

# ethdev_example OPTION...
ethdev_example() {
	pkg-config --exists libdpdk || skip "libdpdk-dev is not installed"
	# shellcheck disable=SC2046
	[[ -x $NONIC_TEST_TMP/ethdev ]] ||
		cc -O1 -Wall -Wextra -Werror "$NONIC_SOURCE_DIR/examples/ethdev.c" \
			$(pkg-config --cflags --libs libdpdk) -o "$NONIC_TEST_TMP/ethdev"
	expect_status 0 nonic run "$@" -- "$NONIC_TEST_TMP/ethdev" --no-huge -m 256 --no-shconf \
		--no-telemetry -a 7e57:00:00.0
	expect_match output '^1000 packets of three segments: '
	expect_match output '^woken by 2000 of 2000 '
}
