// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A process is killed or stopped while it works on a survivor's queues, which a
 * healthy peer shares. The deterministic cases single-step the victim into a
 * verb, so every instruction of the engine is a crash point, with no hook in it.
 */
/* test: quick asan timeout=300 -- --brief */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tests/daemon/daemon_pid.h"

#define SLOT 2048
#define COUNTER (BUFFER_SIZE - 8)
#define SOURCE (BUFFER_SIZE - 2 * SLOT)
#define HEALTHY_LENGTH 100
#define VICTIMS_ADDEND (1ULL << 32)

/* What the victim is doing. The survivor sets these before it forks. */
static enum ibv_wr_opcode opcode;
static uint32_t length;

static struct ibv_comp_channel *channel;
static struct ibv_pd *other_pd;
static struct ibv_srq *srq;
static struct ibv_qp *healthy, *bystander;

static uint64_t *counter(void)
{
	return (uint64_t *)(me.buffer + COUNTER);
}

static void prepare_survivor(void)
{
	struct ibv_cq *own = create_cq(4, NULL, 0);

	channel = made(ibv_create_comp_channel(me.context));
	me.receive_cq = create_cq(128, channel, 0);
	other_pd = made(ibv_alloc_pd(me.context));
	srq = has(SRQS) ? create_srq(64, 1) : NULL;
	healthy = connect_pair(.srq = srq, IMPATIENT);
	bystander = connect_pair(.send_cq = own, .receive_cq = create_cq(4, NULL, 0));
}

/* Returns the signal that stopped it. */
static int await_traced_stop(pid_t victim)
{
	int status;

	expect_equal(waitpid(victim, &status, 0), victim);
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED)
		skip("ptrace is not allowed here");
	expect(WIFSTOPPED(status));
	return WSTOPSIG(status);
}

static void submit_to_tracer(void)
{
	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		_exit(EXIT_SKIPPED);
	raise(SIGSTOP);
}

/* A doorbell that is trapped needs its fault. One that is held back comes again. */
static long signal_to_pass(int stop)
{
	return stop == SIGSEGV ? SIGSEGV : 0;
}

/* Returns how many instructions the victim ran: fewer than asked if it reached its second stop. */
static uint32_t step(pid_t victim, uint32_t instructions)
{
	for (uint32_t done = 0, stop = 0; done < instructions; done++) {
		expect_ok(ptrace(PTRACE_SINGLESTEP, victim, NULL, signal_to_pass(stop)));
		stop = await_traced_stop(victim);
		if (stop == SIGSTOP)
			return done;
	}
	return instructions;
}

static void end_victim(pid_t victim)
{
	int status;

	expect_ok(kill(victim, SIGKILL));
	expect_equal(waitpid(victim, &status, 0), victim);
	expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void resume_and_join(pid_t victim)
{
	int status = 0;

	do {
		expect_ok(ptrace(PTRACE_CONT, victim, NULL, signal_to_pass(WSTOPSIG(status))));
		expect_equal(waitpid(victim, &status, 0), victim);
	} while (WIFSTOPPED(status));
	expect_ok(status);
}

/* The first request maps and binds whatever the second needs, so that the second is short. */
static void post_under_tracer(void)
{
	const struct request *request =
		REQUEST(.qp = connect_pair(), .opcode = opcode, .length = length,
			.offset = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? SLOT : 0,
			.remote = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? COUNTER : 8 * SLOT,
			.compare_add = VICTIMS_ADDEND);

	fill(me.buffer, length, length);
	run_request(request);
	submit_to_tracer();
	expect_ok(submit_send(request));
	raise(SIGSTOP);
	expect_sent(0);
}

struct tally {
	unsigned int ids; /* a bit for each receive that has come back */
	int victims, healthy;
};

static void count_receive(struct tally *tally, struct ibv_wc wc)
{
	expect(wc.wr_id < 3 && !(tally->ids & 1 << wc.wr_id));
	tally->ids |= 1 << wc.wr_id;
	if (wc.qp_num == healthy->qp_num) {
		expect(wc.status == IBV_WC_SUCCESS && wc.byte_len == HEALTHY_LENGTH);
		expect_pattern(me.buffer + wc.wr_id * SLOT, HEALTHY_LENGTH, 1);
		tally->healthy++;
	} else if (wc.status != IBV_WC_WR_FLUSH_ERR) {
		expect(wc.status == IBV_WC_SUCCESS && wc.byte_len == length);
		expect_pattern(me.buffer + (wc.opcode == IBV_WC_RECV ? wc.wr_id : 8) * SLOT, length,
			       length);
		tally->victims++;
	}
	memset(me.buffer + wc.wr_id * SLOT, 0, SLOT);
}

static void take_cq_event(void)
{
	struct ibv_cq *cq;
	void *context;

	expect(becomes_readable(channel->fd, PATIENCE_NS));
	expect_ok(ibv_get_cq_event(channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
}

static void post_healthy_work(void)
{
	fill(me.buffer + SOURCE, HEALTHY_LENGTH, 1);
	post(FETCH_ADD, .qp = healthy, .id = 1, .offset = SOURCE + SLOT, .remote = COUNTER,
	     .compare_add = 1);
	post(.qp = healthy, .id = 2, .offset = SOURCE, .length = HEALTHY_LENGTH);
}

/* What shares no queue with the victim must not even notice it. */
static void carry_on_elsewhere(void)
{
	post_receive(.qp = bystander, .offset = 10 * SLOT, .length = 8);
	run(.qp = bystander, .offset = 11 * SLOT, .length = 8);
	expect_completion(bystander->recv_cq, 0, IBV_WC_SUCCESS);
	expect_ok(ibv_destroy_qp(
		new_qp(.send_cq = bystander->send_cq, .receive_cq = bystander->recv_cq)));
	expect_ok(ibv_dereg_mr(made(ibv_reg_mr(other_pd, me.buffer + 12 * SLOT, 8, FULL_ACCESS))));
}

/* Every receive comes back once: with the victim's message, flushed, or with a healthy one. */
static void account_for_receives(struct tally *tally)
{
	struct ibv_wc wc;
	int sent = 1;

	move_qp(me.qp, IBV_QPS_ERR);
	expect_event(IBV_EVENT_QP_LAST_WQE_REACHED, me.qp);
	while (poll_cq(me.receive_cq, 1, &wc))
		count_receive(tally, wc);
	for (; tally->ids != 7; sent++) {
		run(.qp = healthy, .offset = SOURCE, .length = HEALTHY_LENGTH);
		count_receive(tally, next_completion(me.receive_cq));
	}
	expect_equal(tally->healthy, sent);
	expect_ok(ibv_destroy_qp(me.qp));
}

static uint32_t interrupt_a_post(uint32_t instructions, bool kills)
{
	const bool atomic = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
	struct tally tally = { 0 };
	struct ibv_wc wc;
	pid_t victim;

	*counter() = 0;
	for (int id = 0; id < 3; id++)
		post_receive(.srq = srq, .id = id, .offset = id * SLOT, .length = SLOT);
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	victim = fork_target(post_under_tracer);
	connect_pair(.srq = srq);
	leave_target();
	await_traced_stop(victim);
	if (!atomic) {
		take_cq_event();
		count_receive(&tally, next_completion(me.receive_cq));
		expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	}
	instructions = step(victim, instructions);

	if (kills) {
		end_victim(victim);
		/* This waits until the CQ is usable. A message that completed has its event too. */
		expect_ok(ibv_modify_cq(me.receive_cq,
					&(struct ibv_modify_cq_attr){ IBV_CQ_ATTR_MODERATE }));
		if (poll_cq(me.receive_cq, 1, &wc)) {
			expect(becomes_readable(channel->fd, PATIENCE_NS));
			count_receive(&tally, wc);
		}
		post_healthy_work();
	} else {
		post_healthy_work();
		carry_on_elsewhere();
		settle();
		resume_and_join(victim);
	}
	expect_sent(1);
	expect_sent(2);
	do
		take_cq_event();
	while (becomes_readable(channel->fd, 0));
	account_for_receives(&tally);

	expect_equal((uint32_t)*counter(), 1);
	tally.victims += *counter() / VICTIMS_ADDEND;
	expect(tally.victims == 2 || (kills && tally.victims == 1));
	return instructions;
}

/* The same for a device without SRQs or atomics: the victim's peer shares only its CQ. */
static uint32_t interrupt_a_post_to_a_shared_cq(uint32_t instructions, bool kills)
{
	pid_t victim = fork_target(post_under_tracer);
	struct tally tally = { 0 };

	connect_pair();
	leave_target();
	for (int id = 0; id < 3; id++)
		post_receive(.qp = id < 2 ? me.qp : healthy, .id = id, .offset = id * SLOT,
			     .length = SLOT);
	await_traced_stop(victim);
	count_receive(&tally, next_completion(me.receive_cq));
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	instructions = step(victim, instructions);
	if (kills)
		end_victim(victim);
	fill(me.buffer + SOURCE, HEALTHY_LENGTH, 1);
	post(.qp = healthy, .id = 2, .offset = SOURCE, .length = HEALTHY_LENGTH);
	carry_on_elsewhere();
	if (!kills)
		resume_and_join(victim);
	expect_sent(2);
	do
		take_cq_event();
	while (becomes_readable(channel->fd, 0));

	move_qp(me.qp, IBV_QPS_ERR);
	while (tally.ids != 7)
		count_receive(&tally, next_completion(me.receive_cq));
	expect_ok(ibv_destroy_qp(me.qp));
	expect(tally.healthy == 1 && (tally.victims == 2 || (kills && tally.victims == 1)));
	return instructions;
}

/* Tries as many points as asked, evenly spread from a random first one, or else every point. */
static void sweep(uint32_t (*round)(uint32_t instructions, bool kills), bool kills)
{
	uint64_t random = test_seed() + me.extended;
	uint32_t total, stride;

	prepare_survivor();
	total = round(100000, kills);
	stride = MAX_OF(total / repetitions(20), 1);
	for (uint32_t at = random_below(&random, stride); at < total; at += stride) {
		snprintf(failure_note, sizeof(failure_note), "after %u of %u instructions", at,
			 total);
		round(at, kills);
	}
	if (stride == 1)
		printf("  at each of %u instructions\n", total);
}

static void sweep_post(enum ibv_wr_opcode what, uint32_t bytes, bool kills)
{
	opcode = what;
	length = bytes;
	need(what == IBV_WR_ATOMIC_FETCH_AND_ADD ? ATOMICS : 0);
	sweep(has(SRQS) ? interrupt_a_post : interrupt_a_post_to_a_shared_cq, kills);
}

#define INTERRUPTED(name, what, bytes)          \
	SOLO(killed_in_##name)                  \
	{                                       \
		sweep_post(what, bytes, true);  \
	}                                       \
	SOLO(stopped_in_##name)                 \
	{                                       \
		sweep_post(what, bytes, false); \
	}

INTERRUPTED(a_short_send, IBV_WR_SEND, 24)
INTERRUPTED(a_long_send, IBV_WR_SEND, 1000)
INTERRUPTED(a_write_with_immediate, IBV_WR_RDMA_WRITE_WITH_IMM, 200)
INTERRUPTED(an_atomic, IBV_WR_ATOMIC_FETCH_AND_ADD, 8)

/* The survivor polls the victim's message and arms again before the victim has raised its event. */
SOLO(stopped_between_a_completion_and_its_event)
{
	struct ibv_wc wc;
	pid_t victim;

	opcode = IBV_WR_SEND;
	length = 100;
	/* With a second peer on the CQ, the daemon would deliver for the victim. */
	channel = made(ibv_create_comp_channel(me.context));
	me.receive_cq = create_cq(4, channel, 0);
	victim = fork_target(post_under_tracer);
	connect_pair();
	leave_target();
	for (int id = 0; id < 2; id++)
		post_receive(.id = id, .length = SLOT);
	await_traced_stop(victim);
	expect_received(0, length);
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	for (int stop = 0; !poll_cq(me.receive_cq, 1, &wc); stop = await_traced_stop(victim)) {
		/* It has left its message to the daemon. */
		if (stop == SIGSTOP) {
			expect_received(1, length);
			break;
		}
		expect_ok(ptrace(PTRACE_SINGLESTEP, victim, NULL, signal_to_pass(stop)));
	}
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	resume_and_join(victim);
	take_cq_event();

	/* A provider may leave this out, if it knows that no CQE has come since the last. */
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	connect_pair();
	post_receive(.length = SLOT);
	run(.length = 8);
	take_cq_event();
}

/* The first makes the connection defer, and the second maps the staging ring on both sides. */
#define WARMING_SENDS 2

static void poll_under_tracer(void)
{
	connect_pair(.send_cq = me.receive_cq);
	/* This maps its own rings and buffer, for which it would otherwise ask the stopped daemon. */
	run(WRITE, .length = 8, .remote = 8 * SLOT);
	for (int i = 0; i <= WARMING_SENDS; i++)
		post_receive(.length = 1000);
	meet();
	meet();
	for (int i = 0; i < WARMING_SENDS; i++)
		expect_received(0, 1000);
	expect_equal(poll_cq(me.receive_cq, 1, &(struct ibv_wc){ 0 }), 0);
	submit_to_tracer();
	expect_received(0, 1000);
	raise(SIGSTOP);
	while (__atomic_load_n(me.buffer + 999, __ATOMIC_ACQUIRE) != 0xee)
		usleep(50);
	expect_empty(me.receive_cq);
	for (int i = 0; i < 1000; i++)
		expect_equal(me.buffer[i], 0xee);
}

/* The victim's poll is placing a deferred SEND, and the survivor writes over the same bytes. */
static uint32_t interrupt_a_poll(uint32_t instructions, bool kills)
{
	pid_t victim = fork_target(poll_under_tracer), daemon = find_daemon();
	struct remote victims = peer;

	connect_pair(IMPATIENT);
	meet();
	memset(me.buffer, 0x11, 1000);
	for (int i = 0; i < WARMING_SENDS; i++)
		run(.length = 1000);
	meet();
	leave_target();
	await_traced_stop(victim);

	/* The daemon would recall the SEND long before single steps reach it. */
	expect_ok(kill(daemon, SIGSTOP));
	post(.id = 1, .length = 1000);
	instructions = step(victim, instructions);
	expect_ok(kill(daemon, SIGCONT));

	memset(me.buffer + SLOT, 0xee, 1000);
	post(WRITE, .id = 2, .offset = SLOT, .length = 1000, .rkey = victims.rkey,
	     .remote = victims.address - peer.address);
	carry_on_elsewhere();
	if (kills)
		end_victim(victim);
	else
		resume_and_join(victim);
	for (uint64_t id = 1, failed = false; id <= 2; id++) {
		struct ibv_wc wc = next_completion(me.send_cq);

		expect_equal(wc.wr_id, id);
		if (failed || (kills && wc.status != IBV_WC_SUCCESS))
			expect_equal(wc.status,
				     failed ? IBV_WC_WR_FLUSH_ERR : IBV_WC_RETRY_EXC_ERR);
		else
			expect_equal(wc.status, IBV_WC_SUCCESS);
		failed = wc.status != IBV_WC_SUCCESS;
	}
	expect_ok(ibv_destroy_qp(me.qp));
	return instructions;
}

SOLO(killed_in_a_poll)
{
	sweep(interrupt_a_poll, true);
}

SOLO(stopped_in_a_poll)
{
	sweep(interrupt_a_poll, false);
}

static void write_under_tracer(void)
{
	share_region(me.mr);
	connect_pair(IMPATIENT);
	fill(me.buffer, SLOT, 1);
	run(WRITE, .length = SLOT);
	submit_to_tracer();
	post(WRITE, .length = SLOT);
	raise(SIGSTOP);
	next_completion(me.send_cq);
}

/* Wherever the victim is, the survivor can take its private memory back without waiting. */
static uint32_t drop_a_writer(uint32_t instructions, bool kills)
{
	struct ibv_mr *mr = made(ibv_reg_mr(me.pd, me.buffer, SLOT, FULL_ACCESS));
	pid_t victim = fork_target(write_under_tracer);

	share_region(mr);
	connect_pair();
	leave_target();
	await_traced_stop(victim);
	instructions = step(victim, instructions);
	expect_ok(ibv_destroy_qp(me.qp));
	expect_ok(ibv_dereg_mr(mr));
	memset(me.buffer, 0, SLOT);
	resume_and_join(victim);
	expect_blank(me.buffer, SLOT);
	return instructions;
}

SOLO(stopped_in_a_write_and_dropped, .once = true)
{
	sweep(drop_a_writer, false);
}

/*
 * Kills at random moments
 */

static uint32_t length_of_message(uint32_t number)
{
	return number % 3 ? number % 33 : number * 97 % SLOT;
}

static void stream(void)
{
	connect_pair();
	for (uint32_t number = 0;; number++) {
		fill(me.buffer, length_of_message(number), number);
		if (number % 4 == 0)
			post(FETCH_ADD, .offset = SLOT, .remote = COUNTER, .unsignalled = true);
		if (number % 4 == 1)
			post(WRITE, .remote = SOURCE, .length = SLOT, .unsignalled = true);
		run(.opcode = IBV_WR_SEND_WITH_IMM, .immediate = number,
		    .length = length_of_message(number));
	}
}

/* The numbers of the next message from the healthy peer and from the victim. */
static uint32_t expected_numbers[2];

static void check_and_repost(struct ibv_wc wc)
{
	uint32_t *number = &expected_numbers[wc.qp_num != healthy->qp_num];

	if (wc.status != IBV_WC_WR_FLUSH_ERR || wc.qp_num == healthy->qp_num) {
		expect_equal(wc.status, IBV_WC_SUCCESS);
		expect_equal(wc.imm_data, *number);
		expect_equal(wc.byte_len, length_of_message(*number));
		expect_pattern(me.buffer + wc.wr_id * SLOT, wc.byte_len, (*number)++);
	}
	post_receive(.srq = srq, .id = wc.wr_id, .offset = wc.wr_id * SLOT, .length = SLOT);
}

static void kill_a_stream(uint32_t after_messages)
{
	pid_t victim = fork_target(stream);
	uint64_t deadline = now_ns() + PATIENCE_NS;
	struct ibv_wc wc;

	connect_pair(.srq = srq, .timeout = 1, .retry_count = 0);
	for (expected_numbers[1] = 0; expected_numbers[1] < after_messages;)
		check_and_repost(next_completion(me.receive_cq));
	end_victim(victim);
	do {
		post(WRITE, .remote = SOURCE, .length = 8);
		wc = next_completion(me.send_cq);
	} while (wc.status == IBV_WC_SUCCESS && now_ns() < deadline);
	expect_equal(wc.status, IBV_WC_RETRY_EXC_ERR);
	expect_event(IBV_EVENT_QP_LAST_WQE_REACHED, me.qp);
	for (int i = 0; i < 64 && poll_cq(me.receive_cq, 1, &wc); i++)
		check_and_repost(wc);
	expect_ok(ibv_destroy_qp(me.qp));
	leave_target();
}

SOLO(killed_at_random_beside_a_healthy_stream)
{
	uint64_t random = test_seed(), rounds = repetitions(50);
	unsigned int seen = 0;
	pid_t healthy_peer;

	srq = create_srq(32, 1);
	for (int id = 0; id < 32; id++)
		post_receive(.srq = srq, .id = id, .offset = id * SLOT, .length = SLOT);
	healthy_peer = fork_target(stream);
	healthy = connect_pair(.srq = srq);
	leave_target();
	for (uint64_t round = 0; round < rounds; round++) {
		snprintf(failure_note, sizeof(failure_note), "in round %" PRIu64, round);
		kill_a_stream(random_below(&random, 200));
	}
	/* No receive was lost, and none is in the SRQ twice. */
	for (int i = 0; i < 32; i++) {
		struct ibv_wc wc = next_completion(me.receive_cq);

		seen |= 1U << wc.wr_id;
		check_and_repost(wc);
	}
	expect_equal(seen, UINT32_MAX);
	end_victim(healthy_peer);
}
