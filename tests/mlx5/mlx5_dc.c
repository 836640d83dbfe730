// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* DC, through libmlx5. dc.sh runs these cases in other modes, and between hosts. */
/* test: quick asan -- --brief */
/* build: tests/mlx5/dc_rig.c tests/behaviour/fixture/?*.c mlx5 ibverbs */
#include <signal.h>
#include <sys/wait.h>

#include "tests/mlx5/dc_rig.h"

#define SEND_IMMEDIATE .opcode = IBV_WR_SEND_WITH_IMM

static uint64_t *word_at(size_t offset)
{
	return (uint64_t *)(me.buffer + offset);
}

PAIR(each_send_goes_to_the_target_that_it_names)
{
	static const uint32_t sizes[] = { 1, 4096, 4097, 0, 30000, 7, 1024, 12289 };
	const size_t slot = BUFFER_SIZE / ARRAY_SIZE(sizes);
	uint32_t initiator;

	set_up();
	initiator = exchange_number(me.qp->qp_num);
	if (target_turn())
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			post_receive(.srq = srq, .id = i, .offset = i * slot, .length = slot);
	if (initiator_turn()) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			fill(me.buffer + i * slot, sizes[i], i);
			post_dc(.id = i, .qpn = peer_dcts[i % TARGETS], .offset = i * slot,
				.length = sizes[i]);
		}
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			expect_sent(i);
	}
	if (target_turn()) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			struct ibv_wc wc = expect_received(i, sizes[i]);

			expect_equal(wc.qp_num, dcts[i % TARGETS]->qp_num);
			expect_equal(wc.src_qp, initiator);
			expect_pattern(me.buffer + i * slot, sizes[i], i);
		}
		expect_no_event();
	}
}

PAIR(write_read_and_atomics)
{
	set_up();
	if (target_turn())
		post_receive(.srq = srq, .id = 1);
	if (initiator_turn()) {
		fill(me.buffer, 50000, 1);
		run_dc(WRITE, .remote = 1000, .length = 50000);
		run_dc(READ, .qpn = peer_dcts[1], .offset = 60000, .remote = 1000, .length = 50000);
		expect_pattern(me.buffer + 60000, 50000, 1);
		run_dc(FETCH_ADD, .qpn = peer_dcts[2], .compare_add = 5);
		run_dc(COMPARE_SWAP, .qpn = peer_dcts[3], .compare_add = 5, .swap = 9);
		expect_equal(*word_at(0), 5);
		run_dc(.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .immediate = 77, .remote = 8,
		       .length = 8);
	}
	if (target_turn()) {
		expect_equal(expect_received(1, 8).imm_data, 77);
		expect_equal(*word_at(0), 9);
		expect_equal(*word_at(8), 5);
		expect_pattern(me.buffer + 1000, 50000, 1);
	}
}

/* After each, the DCI has failed and the DCT has not. */
static void recover_and_write(void)
{
	expect_state(me.qp, IBV_QPS_ERR);
	restart_dci(me.qp, DC_OPTIONS());
	run_dc(WRITE, .remote = 8, .length = 8);
}

PAIR(a_target_outlives_what_it_refuses)
{
	set_up();
	if (target_turn())
		post_receive(.srq = srq, .id = 1, .offset = 100, .length = 5000);
	if (initiator_turn()) {
		fill(me.buffer, 9000, 1);
		run_with_key(REQUEST(WRITE, .length = 8, .status = IBV_WC_REM_ACCESS_ERR),
			     ACCESS_KEY ^ 1ULL << 63);
		recover_and_write();
		run_dc(WRITE, .rkey = peer.rkey + 1, .length = 8, .status = IBV_WC_REM_ACCESS_ERR);
		recover_and_write();
		run_dc(FETCH_ADD, .remote = 4, .status = IBV_WC_REM_INV_REQ_ERR);
		recover_and_write();
		run_dc(.length = 9000, .status = IBV_WC_REM_INV_REQ_ERR);
		recover_and_write();
	}
	if (target_turn()) {
		expect_completion(me.receive_cq, 1, IBV_WC_LOC_LEN_ERR);
		expect_blank(me.buffer, 8);
		expect_equal(state_of(dcts[0]), IBV_QPS_RTR);
		expect_no_event();
	}
}

PAIR(a_dead_target_gives_no_answer)
{
	set_up();
	if (target_turn())
		expect_ok(ibv_destroy_qp(dcts[1]));
	if (initiator_turn()) {
		restart_dci(me.qp, DC_OPTIONS(IMPATIENT));
		post_dc(WRITE, .id = 1, .qpn = peer_dcts[1], .length = 8);
		post_dc(WRITE, .id = 2, .length = 8);
		expect_completion(me.send_cq, 1, IBV_WC_RETRY_EXC_ERR);
		expect_completion(me.send_cq, 2, IBV_WC_WR_FLUSH_ERR);
		recover_and_write();
	}
	meet();
}

PAIR(a_send_waits_for_a_receive_as_long_as_it_is_told)
{
	set_up();
	if (initiator_turn()) {
		run_dc(.qp = new_dci(.rnr_retry = 2), .length = 8,
		       .status = IBV_WC_RNR_RETRY_EXC_ERR);
		post_dc(.id = 1, .length = 9);
		settle();
	}
	if (target_turn()) {
		post_receive(.srq = srq, .id = 2, .length = 100);
		expect_received(2, 9);
	}
	if (initiator_turn())
		expect_sent(1);
	meet();
}

#define INITIATORS 3
#define STREAM_SLOT 8192

/* Runs of one to three requests go to one target. */
static void post_step(struct ibv_qp *dci, uint32_t who, uint32_t step)
{
	uint32_t qpn = peer_dcts[(step / (who + 1) + who) % TARGETS];

	post_dc(SEND_IMMEDIATE, .qp = dci, .qpn = qpn, .immediate = step * INITIATORS + who,
		.offset = who * STREAM_SLOT, .length = STREAM_SLOT - step);
	post_dc(FETCH_ADD, .qp = dci, .qpn = qpn, .offset = BUFFER_SIZE - 8, .compare_add = 1);
}

PAIR(streams_of_several_initiators_lose_and_repeat_nothing, .once = true)
{
	const uint32_t steps = 8, rounds = repetitions(6), count = steps * INITIATORS;
	struct ibv_qp *dcis[INITIATORS];
	uint32_t next[INITIATORS] = { 0 };

	set_up();
	for (uint32_t who = 0; who < INITIATORS && !me.is_target; who++) {
		dcis[who] = new_dci();
		fill(me.buffer + who * STREAM_SLOT, STREAM_SLOT, who);
	}
	for (uint32_t round = 0; round < rounds; round++) {
		if (target_turn())
			for (uint32_t i = 1; i <= count; i++)
				post_receive(.srq = srq, .id = i, .offset = i * STREAM_SLOT,
					     .length = STREAM_SLOT);
		if (initiator_turn()) {
			for (uint32_t i = 0; i < count; i++)
				post_step(dcis[i % INITIATORS], i % INITIATORS,
					  round * steps + i / INITIATORS);
			for (uint32_t i = 0; i < 2 * count; i++)
				expect_sent(0);
		}
		if (!target_turn())
			continue;
		for (uint32_t i = 0; i < count; i++) {
			struct ibv_wc wc = next_completion(me.receive_cq);
			uint32_t who = wc.imm_data % INITIATORS, step = next[who]++;

			expect_ok(wc.status);
			expect_equal(wc.imm_data / INITIATORS, step);
			expect_equal(wc.byte_len, STREAM_SLOT - step);
			expect_pattern(me.buffer + wc.wr_id * STREAM_SLOT, wc.byte_len, who);
		}
		expect_empty(me.receive_cq);
		expect_equal(*word_at(0), (round + 1) * count);
	}
}

/* Several pieces on the local path, so that a kill can fall between two. */
#define LONG_SEND (600 << 10)
#define LONG_RECEIVES 4

static void send_until_killed(void)
{
	struct ibv_mr *mr = register_memory(LONG_SEND, FULL_ACCESS);
	struct ibv_ah_attr path = path_to_peer();

	peer.ah = made(ibv_create_ah(me.pd, &path));
	me.qp = new_dci();
	fill(mr->addr, LONG_SEND, 1);
	for (uint32_t number = 0;; number++)
		run_dc(SEND_IMMEDIATE, .qpn = peer_dcts[number % TARGETS], .immediate = number,
		       .mr = mr, .length = LONG_SEND);
}

static void post_long_receive(struct ibv_mr *mr, uint64_t id)
{
	memset((uint8_t *)mr->addr + id * LONG_SEND, 0, LONG_SEND);
	post_receive(.srq = srq, .id = id, .mr = mr, .offset = id * LONG_SEND, .length = LONG_SEND);
}

/* Takes a message of the victim's, or its aborted last. False for one of the survivor's own. */
static bool take_long_send(const struct ibv_mr *mr, struct ibv_wc wc, uint32_t *next)
{
	if (wc.status) {
		expect_equal(wc.status, IBV_WC_REM_ABORT_ERR);
	} else if (wc.wc_flags & IBV_WC_WITH_IMM) {
		expect_equal(wc.imm_data, (*next)++);
		expect_pattern((uint8_t *)mr->addr + wc.wr_id * LONG_SEND, LONG_SEND, 1);
	}
	return wc.status || wc.wc_flags & IBV_WC_WITH_IMM;
}

SOLO(a_killed_initiator_leaves_whole_messages_and_every_receive, .once = true, .local = true)
{
	struct ibv_mr *mr = register_memory(LONG_RECEIVES * LONG_SEND, FULL_ACCESS);
	uint64_t random = test_seed();
	struct ibv_ah *own;

	set_up();
	own = peer.ah;
	for (uint64_t round = repetitions(12); round; round--) {
		pid_t victim = fork_target(send_until_killed);
		uint32_t next = 0, taken = 0;

		for (uint64_t id = 0; id < LONG_RECEIVES; id++)
			post_long_receive(mr, id);
		taken += take_long_send(mr, next_completion(me.receive_cq), &next);
		usleep(random_below(&random, 100));
		expect_ok(kill(victim, SIGKILL));
		expect_equal(waitpid(victim, NULL, 0), victim);
		leave_target();

		/* The survivor uses up what is left, so that a lost receive would show. */
		restart_dci(me.qp, DC_OPTIONS(.rnr_retry = 0));
		do
			post_dc(.ah = own, .qpn = peer_dcts[0], .length = 1);
		while (!next_completion(me.send_cq).status);
		for (; taken < LONG_RECEIVES; taken++)
			take_long_send(mr, next_completion(me.receive_cq), &next);
		expect_empty(me.receive_cq);
	}
}

SOLO(a_dct_follows_the_rules_of_its_driver, .once = true)
{
	const struct qp_options *options = DC_OPTIONS();
	struct ibv_qp *dct;

	expect_refused(try_create_dc(MLX5DV_DCTYPE_DCT, NULL), EINVAL);
	dct = made(try_create_dc(MLX5DV_DCTYPE_DCT, create_srq(1, 1)));
	expect_equal(try_move(dct, IBV_QPS_INIT, DCT_INIT | IBV_QP_QKEY, options), EINVAL);
	expect_ok(try_move(dct, IBV_QPS_INIT, DCT_INIT, options));
	expect_equal(dct->qp_num, 0);
	expect_equal(try_move(dct, IBV_QPS_RTR, DCT_RTR & ~IBV_QP_AV, options), EINVAL);
	expect_ok(try_move(dct, IBV_QPS_RTR, DCT_RTR, options));
	expect(dct->qp_num);
	expect_equal(try_move(dct, IBV_QPS_RTS, 0, options), EINVAL);
	expect_equal(try_move(dct, IBV_QPS_ERR, 0, options), EINVAL);
	expect_equal(try_move(dct, IBV_QPS_RESET, 0, options), EINVAL);
}

SOLO(a_dci_has_the_depth_that_libmlx5_gave_it, .once = true)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	expect_ok(ibv_query_qp(new_dci(), &attr, IBV_QP_CAP, &init));
	expect(attr.cap.max_send_wr >= DEPTH && attr.cap.max_send_wr < 2 * DEPTH);
}
