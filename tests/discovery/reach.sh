# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Who can reach whom: GID indices, devices, LIDs and containers.
# test: quick
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

# ping_pong 'SERVER COMMAND' 'CLIENT COMMAND': each is split into words.
ping_pong() {
	local server

	$1 -c -n 50 >server.log 2>&1 &
	server=$!
	wait_for listens_or_ended 18515 "$server"
	$2 -c -n 50 localhost >client.log 2>&1 || fail "$2: $(cat client.log server.log)"
	wait "$server" || fail "$1: $(cat server.log)"
	expect_match client.log '^50 iters'
	expect_no_match server.log 'invalid data'
}

case_gid_indices_0_and_1() {
	ping_pong "nonic run ibv_rc_pingpong -g 0" "nonic run ibv_rc_pingpong -g 1"
}

case_devices_reach_each_other() {
	local tool

	export NONIC_FABRIC=devices
	nonic up --devices 8
	for tool in ibv_rc_pingpong ibv_ud_pingpong; do
		ping_pong "nonic run $tool -g 0 -d nonic2" "nonic run $tool -g 0 -d nonic7"
	done
	nonic status >ports
	expect_match ports '^ +nonic7 .* [0-9.]+K +[0-9.]+K$'
	expect_match ports '^ +nonic0 .* 0 +0$'
	nonic down
}

case_lids_need_no_grh() {
	local tool

	export NONIC_FABRIC=lids
	nonic up --devices 2 --link-layer infiniband
	for tool in ibv_rc_pingpong ibv_uc_pingpong ibv_ud_pingpong; do
		ping_pong "nonic run $tool -d nonic0" "nonic run $tool -d nonic1"
		expect_match client.log 'remote address: LID 0x0001'
	done
	nonic down
}

# Each has a PID namespace of its own, and sees the fabric's directory under another name.
case_containers_share_a_directory() {
	unshare -rmpf --mount-proc true 2>/dev/null || skip "no user namespaces"
	mkdir -m 700 fabric a b
	cat >container <<-'END'
		#!/bin/sh
		exec unshare -rmpf --mount-proc sh -c \
			'mount --bind fabric "$0" && exec nonic run --fabric "./$0" "$@"' "$@"
	END
	chmod +x container
	nonic up --fabric ./fabric
	ping_pong "./container a ibv_rc_pingpong -g 0 -s 100000" \
		"./container b ibv_rc_pingpong -g 0 -s 100000"
	nonic down --fabric ./fabric

	# The first container's daemon, in a namespace that the second cannot see.
	ping_pong "./container a ibv_rc_pingpong -g 0" "./container b ibv_rc_pingpong -g 0"
}

run_cases "$@"
