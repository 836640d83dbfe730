# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A capture has each frame once, from the tap or from a port, and tshark likes the checksums.
# test: slow
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"
. "$NONIC_SOURCE_DIR/tests/ethernet/own_tap.sh"
require tshark

if [[ -z ${NONIC_TEST_OWN_NETWORK-} ]]; then
	in_own_network bash "$0"
	exit
fi
make_tap
ip neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev tap0
nonic up --tap tap0
trap 'nonic down' EXIT
wait_for tap_is_up
nonic run --capture frames.pcapng -- kernel_peer

tshark -r frames.pcapng -o ip.check_checksum:TRUE -o tcp.check_checksum:TRUE -T fields \
	-e ip.src -e ip.proto -e tcp.len -e ip.checksum.status -e tcp.checksum.status >decoded
expect_equal "$(grep -cP '^192.0.2.1\t17\t\t1\t$' decoded)" 1000
expect_equal "$(grep -cP '^192.0.2.2\t6\t1459\t1\t1$' decoded)" 13
