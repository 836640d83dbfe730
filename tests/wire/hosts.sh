# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Hosts for the wire's tests. Host N is a network namespace with a fabric of its own, and an eth0
# with the addresses 192.0.2.N and 2001:db8::N. The bridge "lan" joins them.
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

# The namespaces get their names in a mount and a network namespace that must be the test's own.
make_lan() {
	[[ $(ip -o link | grep -cv 'state DOWN') == 1 ]] || skip "the test has no network of its own"
	mount -t tmpfs tmpfs /run
	ip link add lan type bridge mcast_snooping 0
	ip link set lan up
}

# adopt_interface N INTERFACE MTU: makes host N, with INTERFACE as its eth0.
adopt_interface() {
	ip netns add "host$1"
	ip link set "$2" netns "host$1"
	ip -n "host$1" -batch - <<-END
	link set lo up
	link set $2 name eth0 mtu $3 txqueuelen 4096
	link set eth0 addrgenmode none
	address add 192.0.2.$1/24 dev eth0
	address add 2001:db8::$1/64 dev eth0 nodad
	link set eth0 up
	route add 224.0.0.0/4 dev eth0
	END
	wait_for has_carrier "$1"
}

has_carrier() {
	ip -n "host$1" link show eth0 | grep -qE 'state (UP|UNKNOWN)'
}

# add_host N [MTU]
add_host() {
	ip link add "port$1" mtu "${2:-9000}" master lan up type veth peer name "cable$1"
	adopt_interface "$1" "cable$1" "${2:-9000}"
}

# send_packets_singly N: a veth otherwise carries a segmented send whole.
send_packets_singly() {
	ip -n "host$1" link set eth0 gso_max_segs 1
}

# host_prefix N: what runs a command there, with no capabilities.
host_prefix() {
	echo "ip netns exec host$1 setpriv --bounding-set=-all --inh-caps=-all" \
		"env NONIC_FABRIC=$NONIC_FABRIC-$1"
}

# in_host N COMMAND...
in_host() {
	$(host_prefix "$1") "${@:2}"
}

# on_host N [OPTION...] COMMAND...: under nonic.
on_host() {
	in_host "$1" nonic run --netdev eth0 "${@:2}"
}

# keep_fabrics N...: so that their counters last from one command to the next.
keep_fabrics() {
	local host

	for host; do
		in_host "$host" nonic up --netdev eth0 >/dev/null
	done
}

# counter N NAME
counter() {
	on_host "$1" cat "/sys/class/infiniband/nonic0/ports/1/hw_counters/$2"
}

# gid_index N PREFIX
gid_index() {
	on_host "$1" ibv_devinfo -v | sed -n "s/.*GID\[ *\([0-9]*\)\]:[[:space:]]*$2.*/\1/p" | head -n 1
}

tcp_listens_on() {
	[[ $(ip netns exec "host$1" ss -Hltn) ]]
}

cm_listens_on() {
	on_host "$1" rdma resource show cm_id | grep -q LISTEN
}

# converse READY 'SERVER COMMAND' 'CLIENT COMMAND' [OPTION OF THE CLIENT'S RUN]...
# Runs the server on host 1 and, once "READY 1" succeeds, the client on host 2.
converse() {
	local server status=0

	# shellcheck disable=SC2086
	on_host 1 timeout 40 $2 >server.log 2>&1 &
	server=$!
	wait_for ready_or_ended "$1" "$server"
	# shellcheck disable=SC2086
	on_host 2 "${@:4}" timeout 40 $3 >client.log 2>&1 || status=$?
	((status != 0)) || wait "$server" || status=$?
	((status == 0)) || fail "$3"$'\n'"$(tail -n 30 server.log client.log)"
}

ready_or_ended() {
	"$1" 1 || ! kill -0 "$2" 2>/dev/null
}

# between_hosts COMMAND...: for tools that meet over TCP, and whose client names the server last.
between_hosts() {
	converse tcp_listens_on "$*" "$* 192.0.2.1"
}

# behaviour_between N M [PATTERN]...: runs the behaviour cases that two hosts can.
behaviour_between() {
	NONIC_TEST_INITIATOR="$(host_prefix "$1") nonic run --netdev eth0 --" \
		NONIC_TEST_TARGET="$(host_prefix "$2") nonic run --netdev eth0 --" \
		"${BEHAVIOUR:-behaviour}" --remote --brief "${@:3}"
}

# expect_counted N NAME
expect_counted() {
	(($(counter "$1" "$2") > 0)) || fail "host $1 counted no $2"
}
