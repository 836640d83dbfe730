# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# --strict names each mistake of mistakes.c and cm_mistakes.c, and nothing in their correct twins.
# test: quick
# test: slow name=hns -- --model hns order memory limits completions timing twins
# test: slow name=mana -- --model mana order memory limits completions timing twins
# test: slow name=mlx5 -- --model mlx5 order memory limits completions timing twins
program=mistakes
. "$NONIC_SOURCE_DIR/tests/strict/common.sh"

case_order() {
	finds forwards_what_it_reads missing-fence 'a WRITE on QP [0-9]+ sends from the 1000 bytes .* no fence'
	finds overwrites_what_it_reads missing-fence "changes the peer's 1000 bytes .* no fence"
	finds says_that_it_has_read missing-fence 'the peer has changed the source of a READ'
	finds forwards_on_another_qp read-buffer-used 'nothing orders two QPs'
	finds forwards_inline read-buffer-used 'takes inline data from the 1000 bytes .* has yet to fill'
	finds writes_a_read_buffer read-buffer-used 'the buffer of a READ .* has changed'
	finds changes_a_buffer_late send-buffer-changed 'and the poll of its completion'
	finds changes_one_of_many_buffers send-buffer-changed 'a WRITE on QP [0-9]+, 400 bytes at 0x[0-9a-f]+388,'
	finds changes_a_fenced_buffer send-buffer-changed 'the buffer of a SEND'
	shows flags_on_another_qp
}

case_order_in_packets() {
	strict+=(--capture /dev/null)
	case_order
	finds reads_more_than_the_peer_serves too-many-reads 'max_dest_rd_atomic'
	finds sends_before_the_receive receive-posted-late 'rnr_retry is 0'
}

# order_with SEED
order_with() {
	"${strict[@]}" --seed "$1" -- mistakes mistakes/shows_its_order 2>/dev/null | grep swapped
}

case_seed() {
	local order

	order=$(order_with 7)
	[[ $order == 'swapped: 0 1 2 3 4 5 6 7 '?* ]] || fail "the order is $order"
	expect_equal "$(order_with 7)" "$order"
	[[ $(order_with 8) != "$order" ]] || fail "the seed changes nothing"
}

case_memory() {
	finds sends_from_unmapped_pages stale-mr 'its pages were unmapped'
	finds serves_discarded_pages stale-mr 'its pages were discarded'
	finds sends_from_a_freed_block stale-mr 'in a heap block that has been freed'
	warns registers_past_the_end_of_a_file cannot-pin 'pass the end of their file'
	warns passes_the_locked_memory_limit memlock-limit \
		'65536 bytes, with the 131072 that are pinned already, pass the RLIMIT_MEMLOCK of 131072'
}

case_unlimited_memlock() {
	strict+=(--unlimited-memlock)
	reports 1 '' mistakes mistakes/passes_the_locked_memory_limit
	expect_match output 'ibv_reg_mr.* succeeded'
}

case_file_on_disk() {
	[[ $(stat -fc %T /var/tmp) =~ ^(ext|xfs|btrfs) ]] || skip "/var/tmp is not known to be on a disk"
	warns registers_a_file_for_writing cannot-pin 'whose pages are written back'
}

case_limits() {
	finds reads_more_than_the_peer_serves too-many-reads 'has 2 READs .* max_dest_rd_atomic of QP [0-9]+ is 1'
	finds sends_inline_without_room inline-without-room '8 bytes inline, .* max_inline_data of 0'
	finds builds_inline_without_room inline-without-room '8 bytes inline'
}

case_completions() {
	local way

	for way in poll ppoll a_race select epoll get_cq_event; do
		finds "sleeps_in_$way" sleep-with-completions 'with 1 completion from before the arming'
	done
	finds never_ends_a_poll unbalanced-poll 'is polled by a thread that has not called ibv_end_poll'
	finds ends_an_empty_poll unbalanced-poll 'ibv_end_poll with no batch'
	finds destroys_a_cq_in_a_poll unbalanced-poll 'is destroyed by a thread'
	finds polls_in_a_handler queue-reentered 'polls a CQ that it is still inside'
	finds posts_in_a_handler queue-reentered 'posts to a receive queue that it is still inside'
}

case_timing() {
	finds sends_before_the_receive receive-posted-late 'finds no receive .* rnr_retry is 0'
	finds stalls_before_the_receive receive-posted-late 'min_rnr_timer of 27 stalls it for 123 ms'
	[[ $model == mana ]] || shows sends_a_datagram_before_the_receive
}

# hangs NAME REGEX COMMAND...: in the background, where it is ended once it has its finding.
hangs() {
	local run

	"${strict[@]}" --private -- "${@:3}" >"$1" 2>&1 &
	run=$!
	wait_for grep -qsE "$2" "$1"
	wait_for grep -qE 'mistakes\.c:[0-9]+' "$1"
	kill "$run"
	! wait "$run"
}

case_hangs() {
	local jobs=() job

	hangs cq 'ibv_destroy_cq waits for ibv_ack_cq_events: 1 event was read' \
		mistakes mistakes/destroys_a_cq_with_an_event &
	jobs+=($!)
	hangs id 'rdma_destroy_id waits for rdma_ack_cm_event' cm_mistakes destroys_an_id_with_an_event &
	jobs+=($!)
	hangs peer 'has not called rdma_disconnect' cm_mistakes never_disconnects &
	jobs+=($!)
	for job in "${jobs[@]}"; do
		wait "$job"
	done
}

case_fork() {
	reports 0 channel-across-fork cm_mistakes uses_a_channel_after_fork
	expect_match output 'cm_mistakes\.c:[0-9]+'
}

case_twins() {
	twins_are_silent
	reports 0 '' cm_mistakes '*' twin
}

run_cases "$@"
