# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# rdma-core's own examples, unmodified. -c makes them check what they receive.
# test: quick private-tmp
# test: slow root private-tmp name=debian13 -- --debian13
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"
move_to_debian13_if_asked "$@"
require ibv_devinfo ibv_rc_pingpong

pingpong() {
	client_server nonic run -- "$@" -g 0 -n 200
	expect_match client.log '^200 iters in '
	expect_match server.log '^200 iters in '
	expect_no_match server.log 'invalid data'
}

case_devinfo() {
	expect_status 0 nonic run -- ibv_devinfo -v
	expect_match output 'hca_id:\s+nonic0$'
	expect_match output 'state:\s+PORT_ACTIVE'
	expect_match output 'active_mtu:\s+4096'
	expect_match output 'GID\[  0\]:\s+::ffff:[0-9.]+, RoCE v2'
	expect_match output 'GID\[  1\]:.*RoCE v2'
}

case_rc() {
	pingpong ibv_rc_pingpong -c
	pingpong ibv_rc_pingpong -c -s 100000
}

case_rc_with_events() {
	pingpong ibv_rc_pingpong -c -e
}

case_rc_with_extended_posting() {
	pingpong ibv_rc_pingpong -c -N
}

case_rc_with_timestamps() {
	pingpong ibv_rc_pingpong -t
}

case_rc_on_demand() {
	pingpong ibv_rc_pingpong -c -o -P
	pingpong ibv_rc_pingpong -c -O
}

case_rc_in_device_memory() {
	pingpong ibv_rc_pingpong -c -j
}

case_uc() {
	pingpong ibv_uc_pingpong -c
}

case_ud() {
	pingpong ibv_ud_pingpong -c
}

case_srq() {
	pingpong ibv_srq_pingpong -c
}

case_xrc() {
	client_server nonic run -- ibv_xsrq_pingpong -g 0 -n 200
	expect_match client.log '^success'
}

run_cases "$@"
