# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The same cases on each other model and provider, as far as its capabilities go.
# test: quick timeout=300 name=hns -- hns
# test: slow timeout=300 name=hns-reliability -- hns_reliability
# test: slow timeout=300 name=hns-with-others -- hns_old_system hns_and_nonic
# test: slow root timeout=300 name=hns-debian13 -- --debian13 hns_system hns_both_providers
# test: quick timeout=300 name=mlx5 -- mlx5
# test: slow timeout=300 name=mlx5-polled -- mlx5_polled
# test: slow timeout=300 name=mlx5-infiniband -- mlx5_infiniband
# test: slow timeout=300 name=mlx5-and-nonic -- mlx5_and_nonic
# test: slow timeout=300 name=mlx5-reliability -- mlx5_reliability
# test: slow timeout=300 name=mlx5-faults -- mlx5_faults
# test: slow root timeout=300 name=mlx5-debian13 -- --debian13 mlx5
# test: quick timeout=300 name=mana -- mana
# test: slow timeout=300 name=mana-elsewhere -- mana_in_the_daemon mana_and_nonic
# test: slow timeout=300 name=mana-reliability -- mana_reliability
# test: slow root timeout=300 name=mana-debian13 -- --debian13 mana_system mana_both_providers
# test: slow timeout=300 name=newest-providers -- newest_providers
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"
move_to_debian13_if_asked "$@"

data_path=(send rdma errors atomics datagrams windows srq xrc events)

hns='nonic run --model hns'

# No attribute says that the NIC has neither the SQD nor the SQE state.
not_on_hns=('!states/sqd_*' '!datagrams/send_error_stops_only_the_send_queue')
# rdma-core's provider gives ibv_wr_set_sge() of no bytes an SGE on UD, which the NIC rejects.
not_under_libhns=("${not_on_hns[@]}" '!datagrams/datagram_follows_its_grh')
# It also refuses a send queue of no depth, and an MR at address 0 with no errno.
not_under_libhns+=('!queues/queues_of_no_depth' '!regions/bad_registrations')
# Its parent domains take no allocator, and do not count their MRs.
not_under_libhns+=('!domains/allocator_may_decline' '!domains/thread_domain')

case_hns() {
	NONIC_TEST_WRAPPER="$hns --" behaviour --brief "${not_on_hns[@]}"
}

case_hns_system() {
	NONIC_TEST_WRAPPER="$hns --provider system --" behaviour --brief "${not_under_libhns[@]}"
}

# Release 44 holds less inline data than it grants.
case_hns_old_system() {
	NONIC_TEST_WRAPPER="$hns --provider system --" \
		behaviour --brief send rdma errors atomics srq xrc events '!*/*inline*'
}

case_hns_both_providers() {
	NONIC_TEST_INITIATOR="$hns --provider system --" NONIC_TEST_TARGET="$hns --" \
		behaviour --brief --remote send rdma atomics xrc
	NONIC_TEST_INITIATOR="$hns --" NONIC_TEST_TARGET="$hns --provider system --" \
		behaviour --brief --remote send rdma atomics xrc
}

case_hns_and_nonic() {
	local run='nonic run --model hns,nonic -- env NONIC_TEST_DEVICE'

	NONIC_TEST_INITIATOR=$run=hns_0 NONIC_TEST_TARGET=$run=nonic0 \
		behaviour --brief --remote send rdma datagrams "${not_on_hns[@]}"
	NONIC_TEST_INITIATOR=$run=nonic0 NONIC_TEST_TARGET=$run=hns_0 \
		behaviour --brief --remote send rdma datagrams "${not_on_hns[@]}"
}

case_hns_reliability() {
	NONIC_TEST_WRAPPER="$hns --" reliability --brief walk kills
}

# libmlx5 prints each error completion.
export MLX5_DEBUG_FILE=/dev/null

# As on the NIC, a short message reaches its buffer only when libmlx5 polls, and by its address.
unpolled='rdma/*_an_unpolled_send'
not_scattered=("$unpolled" 'regions/iova_replaces_*' 'regions/unpolled_message_*')

# data_path_on_mlx5 [ARGUMENT]...
data_path_on_mlx5() {
	behaviour --brief "$@" "${data_path[@]}" "!$unpolled"
	MLX5_SCATTER_TO_CQE=0 behaviour --brief "$@" "$unpolled"
}

case_mlx5() {
	export NONIC_TEST_WRAPPER='nonic run --model mlx5 --'
	behaviour --brief "${not_scattered[@]/#/!}"
	MLX5_SCATTER_TO_CQE=0 behaviour --brief "${not_scattered[@]}"
}

# A doorbell record keeps only the last of two armings.
case_mlx5_polled() {
	NONIC_TEST_WRAPPER='nonic run --model mlx5 --engine daemon --' \
		data_path_on_mlx5 '!events/arming_for_any_outranks_*'
}

case_mlx5_infiniband() {
	NONIC_TEST_WRAPPER='nonic run --model mlx5 --link-layer infiniband --' \
		behaviour --brief send datagrams
}

case_mlx5_and_nonic() {
	local run='nonic run --model mlx5,nonic --devices 2 -- env NONIC_TEST_DEVICE'

	NONIC_TEST_INITIATOR=$run=mlx5_1 NONIC_TEST_TARGET=$run=nonic0 \
		behaviour --brief --remote "${data_path[@]}"
	NONIC_TEST_INITIATOR=$run=nonic1 NONIC_TEST_TARGET=$run=mlx5_0 data_path_on_mlx5 --remote
}

# The walk frees buffers before their completions are polled.
case_mlx5_reliability() {
	export NONIC_TEST_WRAPPER='nonic run --model mlx5 --'
	MLX5_SCATTER_TO_CQE=0 reliability --brief walk
	reliability --brief kills
}

case_mlx5_faults() {
	nonic up --model mlx5
	trap 'nonic down --force' EXIT
	injected --brief
}

mana='nonic run --model mana'
# MANA cannot see a CQ overrun nor tell its responder's PSN, and a receive has at most 15 SGEs. Its
# parent domains only name a port, and its kernel driver cannot change an MR.
not_on_mana=('!polling/overrun_*' '!states/psns_count_*' '!send/unequal_lists_of_16_*'
	'!domains/allocator_*' '!domains/thread_domain' '!regions/reregistration_*')
# libmana 56 reports no errors nor the length of a READ, sends no inline data, repeats the first SGE
# of a list and has no query_qp. It loses events once it has armed an idle CQ twice, until 65.
for_libmana_56=(send/{every_size_*,long_*,immediate_data,request_ids_*,only_signalled_*}
	send/{stream_in_both_*,fenced_*} rdma/{write_changes_*,long_*,write_with_immediate_*}
	rdma/{no_bytes_*,more_reads_*,write_is_in_place_*} mixed events/one_event_*)

case_mana() {
	NONIC_TEST_WRAPPER="$mana --" behaviour --brief "${not_on_mana[@]}" '!queues/more_than_65536_*'
}

case_mana_in_the_daemon() {
	NONIC_TEST_WRAPPER="$mana --engine daemon --" behaviour --brief send errors events \
		"${not_on_mana[@]}"
}

case_mana_and_nonic() {
	local run='nonic run --model mana,nonic -- env NONIC_TEST_DEVICE'

	NONIC_TEST_INITIATOR=$run=mana_0 NONIC_TEST_TARGET=$run=nonic0 \
		behaviour --brief --remote 'send/every_size_*' 'rdma/*_range' 'errors/key_dies_*' 'errors/bad_*'
	NONIC_TEST_INITIATOR=$run=nonic0 NONIC_TEST_TARGET=$run=mana_0 \
		behaviour --brief --remote 'send/every_size_*' 'rdma/*_range' 'errors/bad_*'
}

case_mana_reliability() {
	NONIC_TEST_WRAPPER="$mana --" reliability --brief walk kills
}

case_mana_system() {
	NONIC_TEST_WRAPPER="$mana --provider system --" behaviour --brief "${for_libmana_56[@]}"
}

case_mana_both_providers() {
	NONIC_TEST_INITIATOR="$mana --" NONIC_TEST_TARGET="$mana --provider system --" \
		behaviour --brief --remote "${for_libmana_56[@]}"
	NONIC_TEST_INITIATOR="$mana --provider system --" NONIC_TEST_TARGET="$mana --" \
		behaviour --brief --remote "${for_libmana_56[@]}"
}

# conda-forge's Open MPI, which buildlib/conda-mpi installs, brings its newest rdma-core.
case_newest_providers() {
	[[ -e $NONIC_BUILD_DIR/conda/openmpi.done ]] || skip "conda-forge's openmpi is not installed"
	mkdir lib
	cp -a "$NONIC_BUILD_DIR"/conda/openmpi/lib/lib{ibverbs,nl-3,nl-route-3}.so.* lib
	export LD_LIBRARY_PATH=$PWD/lib
	NONIC_TEST_WRAPPER='nonic run --model mlx5 --' data_path_on_mlx5
	NONIC_TEST_WRAPPER="$hns --provider system --" \
		behaviour --brief "${data_path[@]}" "${not_on_hns[@]}"
	NONIC_TEST_WRAPPER="$mana --provider system --" \
		behaviour --brief "${for_libmana_56[@]}" events/{no_event_is_*,arming_an_idle_*}
}

run_cases "$@"
