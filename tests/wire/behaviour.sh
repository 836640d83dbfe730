# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The behaviour tests, with their two sides on different hosts.
# test: slow root timeout=400
. "$NONIC_SOURCE_DIR/tests/wire/hosts.sh"

case_ipv4() {
	behaviour_between 1 2
}

case_ipv6_with_a_small_mtu() {
	NONIC_TEST_GID=$(gid_index 3 2001) behaviour_between 3 4 send rdma datagrams mixed
}

case_gid_index_1() {
	NONIC_TEST_GID=1 behaviour_between 1 2 mixed
}

case_daemon_as_the_engine() {
	in_host 5 nonic up --netdev eth0 --engine daemon
	behaviour_between 5 2 mixed datagrams
	behaviour_between 2 5 rdma
}

case_random_walk() {
	BEHAVIOUR=reliability behaviour_between 1 2 walk
}

case_napping_receiver() {
	BEHAVIOUR=reliability behaviour_between 1 2 naps
}

case_deregistering_past_a_stopped_local_peer() {
	NONIC_TEST_WRAPPER="$(host_prefix 1) nonic run --netdev eth0 --" \
		reliability --brief kills/stopped_in_a_write_and_dropped
}

case_hns() {
	in_host 8 nonic up --netdev eth0 --model hns
	behaviour_between 8 2 rdma atomics xrc datagrams '!datagrams/send_error_stops_*'
	behaviour_between 2 8 send srq
}

case_hns_under_both_providers() {
	local run='nonic run --netdev eth0 --model hns'

	NONIC_TEST_INITIATOR="$(host_prefix 8) $run --" \
		NONIC_TEST_TARGET="$(host_prefix 9) $run --provider system --" \
		behaviour --remote --brief rdma atomics
}

case_mlx5() {
	in_host 6 nonic up --netdev eth0 --model mlx5
	export MLX5_DEBUG_FILE=/dev/null
	behaviour_between 6 2 send rdma atomics datagrams windows xrc
	# A short SEND reaches its buffer only when libmlx5 polls.
	behaviour_between 2 6 send rdma atomics datagrams srq events '!rdma/*_an_unpolled_send'
	MLX5_SCATTER_TO_CQE=0 behaviour_between 2 6 'rdma/*_an_unpolled_send'
}

case_mlx5_dc() {
	local run='nonic run --netdev eth0 --model mlx5 --'

	NONIC_TEST_INITIATOR="$(host_prefix 10) $run" NONIC_TEST_TARGET="$(host_prefix 11) $run" \
		mlx5_dc --remote --brief
}

case_mana() {
	local cases=('send/every_size_*' 'send/stream_*' 'rdma/*_range' 'rdma/more_reads_*' 'errors/bad_*')

	in_host 7 nonic up --netdev eth0 --model mana
	behaviour_between 7 2 "${cases[@]}" 'errors/key_dies_*' 'retries/rnr_*'
	behaviour_between 2 7 "${cases[@]}"
}

make_lan
add_host 1
add_host 2
add_host 3 1500
add_host 4 1500
add_host 5
add_host 6
add_host 7
add_host 8
add_host 9
add_host 10 1500
add_host 11 1500
run_cases "$@"
