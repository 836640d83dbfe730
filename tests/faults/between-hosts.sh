# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# One host's faults reach the packets that it sends to another, and those that it receives.
# test: slow root
. "$NONIC_SOURCE_DIR/tests/wire/hosts.sh"
require ibv_rc_pingpong

make_lan
add_host 1
add_host 2
keep_fabrics 1 2

in_host 1 nonic fault add duplicate,op=send,every=5 corrupt,op=send,every=31
between_hosts ibv_rc_pingpong -g 0 -n 100 -s 16384 -c
expect_no_match server.log 'invalid data'
for host in 1 2; do
	for symptom in duplicate_request rx_icrc_encapsulated; do
		(($(counter "$host" "$symptom") > 0)) || fail "host $host has counted no $symptom"
	done
done
