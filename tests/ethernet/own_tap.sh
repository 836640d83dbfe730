# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# For tests that need a tap. They make it in a network namespace of their own.

# in_own_network COMMAND...
in_own_network() {
	local enter=(unshare --net)

	((EUID == 0)) || enter+=(--map-root-user)
	[[ -w /dev/net/tun ]] || skip "/dev/net/tun cannot be opened"
	"${enter[@]}" true || skip "a network namespace cannot be made"
	NONIC_TEST_OWN_NETWORK=1 "${enter[@]}" "$@"
}

# The kernel is 192.0.2.1 on tap0, and says nothing there by itself.
make_tap() {
	[[ ${NONIC_TEST_OWN_NETWORK-} ]] || fail "a tap is made only under in_own_network"
	ip link set lo up
	ip tuntap add tap0 mode tap
	ip link set tap0 address 02:00:00:00:00:01 addrgenmode none
	ip address add 192.0.2.1/24 dev tap0
	ip link set tap0 up
}

# The kernel drops what it sends until it has noticed that somebody has attached.
tap_is_up() {
	[[ $(ip link show tap0) == *"state UP"* ]]
}
