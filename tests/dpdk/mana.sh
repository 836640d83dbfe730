# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Debian 13's net_mana on the mana model, with nonic's libmana and with rdma-core's.
# test: slow root timeout=300 -- --debian13
. "$NONIC_SOURCE_DIR/tests/dpdk/dpdk.sh"

move_to_debian13_if_asked "$@"

case_forwarding() {
	testpmd forward restart -- --model mana
	testpmd forward restart -- --model mana --provider system
}

case_tap() {
	testpmd_on_tap --model mana --fabric own
	testpmd_on_tap --model mana --provider system --fabric system
}

case_example() {
	ethdev_example --model mana
	ethdev_example --model mana --provider system
}

run_cases "$@"
