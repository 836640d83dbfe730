// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Programs that use a buffer before its data has come, and others that only seem to, for stale.sh. */
/* build: test-fixture ibverbs */
#include <pthread.h>
#include <signal.h>

#include "tests/strict/mistake.h"

#define ROUNDS 5

static NOINLINE uint8_t peek(size_t offset)
{
	return __atomic_load_n(&me.buffer[offset], __ATOMIC_ACQUIRE);
}

/* As for a build with no optimisation, libc does the loads. */
static int (*volatile compare)(const void *, const void *, size_t) = memcmp;
static size_t (*volatile measure)(const char *) = strlen;

/*
 * READs and atomics
 */

static void post_read(size_t offset)
{
	memset(me.buffer + INBOX, 'x', LENGTH);
	post(READ, .id = 1, .offset = offset, .length = LENGTH, .remote = INBOX);
}

MISTAKE(SOLO, reads_early)
{
	connect_pair();
	post_read(0);
	if (correct)
		expect_sent(1);
	expect_equal(peek(0), correct ? 'x' : 0);
}

MISTAKE(SOLO, compares_early)
{
	connect_pair();
	post_read(0);
	if (correct)
		expect_sent(1);
	expect_equal(!compare(me.buffer, me.buffer + INBOX, LENGTH), correct);
	if (!correct)
		expect_sent(1);
	expect_ok(ibv_dereg_mr(me.mr));
	peek(0);
}

MISTAKE(SOLO, takes_a_ticket_early, .needs = ATOMICS)
{
	connect_pair();
	me.buffer[INBOX] = 7;
	post(FETCH_ADD, .id = 1, .remote = INBOX, .compare_add = 1);
	if (correct)
		expect_sent(1);
	expect_equal(peek(0), correct ? 7 : 0);
}

/* Clearing the buffer is no second look, and the later READs' loads make no amends. */
MISTAKE(SOLO, reads_early_once)
{
	connect_pair();
	for (int round = 0; round < ROUNDS; round++) {
		memset(me.buffer, 0, LENGTH);
		post_read(0);
		if (!correct && !round)
			expect_equal(peek(0), 0);
		expect_sent(1);
		if (correct || round)
			expect_equal(peek(0), 'x');
	}
}

static pthread_barrier_t posted;

static void *consume(void *expected)
{
	pthread_barrier_wait(&posted);
	expect_equal(peek(0), (uintptr_t)expected);
	return NULL;
}

MISTAKE(SOLO, hands_over_early)
{
	pthread_t thread;

	connect_pair();
	expect_ok(pthread_barrier_init(&posted, NULL, 2));
	expect_ok(pthread_create(&thread, NULL, consume, (void *)(uintptr_t)(correct ? 'x' : 0)));
	post_read(0);
	if (correct)
		expect_sent(1);
	pthread_barrier_wait(&posted);
	expect_ok(pthread_join(thread, NULL));
}

SOLO(dies_of_reading_early, .once = true)
{
	connect_pair();
	post_read(0);
	if (!peek(0))
		raise(SIGKILL);
}

/* Real NICs allow this much, so the READ must not wait for a poll for ever. */
SOLO(spins_on_a_read_twin, .once = true)
{
	connect_pair();
	post_read(0);
	while (!peek(LENGTH - 1))
		usleep(100000);
	expect_sent(1);
}

/* The completion ends its wait, and it never looks at the data. */
SOLO(polls_both_the_buffer_and_the_cq_twin, .once = true)
{
	struct ibv_wc wc;

	connect_pair();
	post_read(0);
	settle();
	while (!peek(LENGTH - 1) && !poll_cq(me.send_cq, 1, &wc))
		usleep(20000);
}

SOLO(peeks_and_then_waits_twin, .once = true)
{
	connect_pair();
	post_read(0);
	if (!peek(LENGTH - 1))
		expect_sent(1);
	expect_equal(peek(0), 'x');
}

/* It is correct, but no watchpoint sees its second look. */
SOLO(peeks_and_then_reads_the_middle, .once = true)
{
	connect_pair();
	post_read(0);
	if (!peek(LENGTH - 1))
		expect_sent(1);
	expect_equal(peek(LENGTH / 2), 'x');
}

/* libc's loads run into the buffer from a string before it, and the other loads just miss it. */
SOLO(reads_the_neighbours_twin, .once = true)
{
	connect_pair();
	strcpy((char *)me.buffer, "ab");
	post_read(3);
	expect_equal(measure((char *)me.buffer), 2);
	expect_equal(peek(2) + peek(3 + LENGTH), 0);
	expect_sent(1);
}

/*
 * Flags
 */

static struct ibv_qp *data_qp, *flag_qp;

static void connect_two(void)
{
	data_qp = connect_pair();
	flag_qp = connect_pair();
	for (int i = 0; i < ROUNDS; i++)
		post_receive(.qp = flag_qp, .id = 2, .offset = INBOX, .length = 8);
	meet();
}

static void send_with_flag(bool waits, uint8_t value, uint32_t length)
{
	memset(me.buffer + OUTBOX, value, length);
	post(WRITE, .qp = data_qp, .offset = OUTBOX, .length = length);
	if (waits)
		next_completion(me.send_cq);
	post(.qp = flag_qp, .offset = OUTBOX, .length = 8);
	next_completion(me.send_cq);
	if (!waits)
		next_completion(me.send_cq);
}

MISTAKE(PAIR, trusts_a_flag)
{
	connect_two();
	if (!me.is_target) {
		send_with_flag(correct, 'x', LENGTH);
		return;
	}
	expect_received(2, 8);
	expect_equal(peek(0), correct ? 'x' : 0);
}

/* The flag is a WRITE, in the byte after the data. Later rounds would find the data there. */
MISTAKE(PAIR, trusts_a_flag_in_every_round)
{
	connect_two();
	for (uint8_t round = 1; round <= ROUNDS; round++) {
		if (me.is_target) {
			while (peek(LENGTH) != round)
				usleep(100);
			peek(0);
		} else {
			memset(me.buffer, round, LENGTH + 1);
			post(WRITE, .qp = data_qp, .length = LENGTH);
			post(WRITE, .qp = correct ? data_qp : flag_qp, .offset = LENGTH,
			     .length = 1, .remote = LENGTH);
			next_completion(me.send_cq);
			next_completion(me.send_cq);
		}
		meet();
	}
}

static void forward_after_flag(bool correct, unsigned int flags)
{
	connect_two();
	if (!me.is_target) {
		send_with_flag(correct, 'x', LENGTH);
		return;
	}
	expect_received(2, 8);
	run(WRITE, .qp = flag_qp, .offset = 100, .length = 8, .flags = flags);
}

MISTAKE(PAIR, forwards_after_a_flag)
{
	forward_after_flag(correct, 0);
}

MISTAKE(PAIR, forwards_inline_after_a_flag)
{
	forward_after_flag(correct, IBV_SEND_INLINE);
}

PAIR(polls_the_data_after_the_flag_twin, .once = true)
{
	connect_two();
	if (!me.is_target) {
		send_with_flag(false, 'x', LENGTH);
		return;
	}
	expect_received(2, 8);
	while (!peek(LENGTH - 1))
		usleep(100000);
}

/* Any value of a credit will do. */
PAIR(reads_a_credit_twin, .once = true)
{
	connect_two();
	if (!me.is_target) {
		send_with_flag(false, 'x', 16);
		return;
	}
	expect_received(2, 8);
	peek(0);
}

/* It is correct, as any recent table will do. Its last round is alone in its watch. */
PAIR(samples_a_table_after_each_flag, .once = true)
{
	connect_two();
	for (uint8_t round = 1; round <= 4; round++) {
		if (me.is_target) {
			expect_received(2, 8);
			peek(0);
		} else {
			send_with_flag(false, round, LENGTH);
		}
		meet();
	}
}

/* It reads whatever is there, until a message tells it to stop. */
PAIR(samples_a_table_twin, .once = true)
{
	struct ibv_wc wc;

	connect_two();
	if (!me.is_target) {
		send_with_flag(false, 'x', LENGTH);
		return;
	}
	for (; !poll_cq(me.receive_cq, 1, &wc); usleep(1000))
		peek(0);
	peek(0);
}
