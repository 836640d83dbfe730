// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Mistakes that only hardware shows, for rules.sh. */
/* build: test-fixture ibverbs */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>

#include "tests/strict/mistake.h"

#define PAGES (16 << 12)

/*
 * Order
 */

MISTAKE(SOLO, forwards_what_it_reads)
{
	connect_pair();
	post(READ, .id = 1, .length = LENGTH, .remote = INBOX);
	post(WRITE, .id = 2, .length = LENGTH, .remote = OUTBOX, .flags = fence_if(correct));
	expect_sent(1);
	expect_sent(2);
}

MISTAKE(SOLO, overwrites_what_it_reads)
{
	connect_pair();
	post(READ, .id = 1, .length = LENGTH, .remote = INBOX);
	post(WRITE, .id = 2, .offset = OUTBOX, .length = 8, .remote = INBOX + LENGTH - 1,
	     .flags = fence_if(correct));
	post(WRITE, .id = 3, .offset = OUTBOX, .length = 8, .remote = INBOX + LENGTH);
	for (int i = 0; i < 3; i++)
		expect_equal(next_completion(me.send_cq).status, IBV_WC_SUCCESS);
}

/* No address links the SEND to the READ. */
MISTAKE(PAIR, says_that_it_has_read)
{
	connect_pair();
	if (target_turn())
		post_receive(.id = 1, .offset = INBOX, .length = 8);
	if (initiator_turn()) {
		post(READ, .id = 1, .length = LENGTH);
		post(.id = 2, .offset = OUTBOX, .length = 8, .flags = fence_if(correct));
	}
	if (target_turn()) {
		expect_received(1, 8);
		fill(me.buffer, LENGTH, 1);
	}
	if (initiator_turn()) {
		expect_sent(1);
		expect_sent(2);
	}
}

MISTAKE(SOLO, forwards_on_another_qp)
{
	struct ibv_qp *reader = connect_pair(), *writer = connect_pair();

	post(READ, .qp = reader, .id = 1, .length = LENGTH, .remote = INBOX);
	if (correct)
		expect_sent(1);
	post(WRITE, .qp = writer, .length = LENGTH, .remote = OUTBOX, .flags = IBV_SEND_FENCE);
	next_completion(me.send_cq);
	if (!correct)
		next_completion(me.send_cq);
}

/* Both messages take a receive, so their order shows whatever the timing. */
MISTAKE(SOLO, flags_on_another_qp)
{
	struct ibv_qp *data = connect_pair(), *flag = connect_pair();

	post_receive(.qp = data, .id = 1, .offset = INBOX, .length = LENGTH);
	post_receive(.qp = flag, .id = 2, .offset = OUTBOX, .length = 8);
	post(.qp = data, .id = 1, .length = LENGTH);
	if (correct)
		expect_sent(1);
	post(.qp = flag, .id = 2, .length = 8);
	expect_equal(next_completion(me.receive_cq).wr_id, correct ? 1 : 2);
	expect_equal(next_completion(me.receive_cq).wr_id, correct ? 2 : 1);
}

/* Prints which of many pairs of requests were swapped. */
SOLO(shows_its_order, .once = true)
{
	struct ibv_qp *first = connect_pair(), *second = connect_pair();

	printf("swapped:");
	for (int round = 0; round < 200; round++) {
		post(READ, .qp = first, .id = 1, .length = 8, .remote = INBOX);
		post(READ, .qp = second, .id = 2, .offset = 8, .length = 8, .remote = INBOX);
		if (next_completion(me.send_cq).wr_id == 2)
			printf(" %d", round);
		next_completion(me.send_cq);
	}
	printf("\n");
}

/* The bytes are copied within the post, whatever the fence. */
MISTAKE(SOLO, forwards_inline)
{
	connect_pair();
	post(READ, .id = 1, .length = LENGTH, .remote = INBOX);
	post(WRITE, .id = 2, .offset = correct ? LENGTH : LENGTH - 1, .length = 8, .remote = OUTBOX,
	     .flags = IBV_SEND_FENCE | IBV_SEND_INLINE);
	expect_sent(1);
	expect_sent(2);
}

MISTAKE(SOLO, writes_a_read_buffer)
{
	connect_pair();
	post(READ, .id = 1, .length = LENGTH, .remote = INBOX);
	if (correct)
		expect_sent(1);
	fill(me.buffer, LENGTH, 2);
	if (!correct)
		expect_sent(1);
}

/* The data has arrived long since, as far as the sender could not know. */
MISTAKE(PAIR, changes_a_buffer_late)
{
	connect_pair();
	if (target_turn())
		post_receive(.id = 1, .length = LENGTH);
	if (initiator_turn())
		post(.id = 1, .length = LENGTH);
	if (target_turn())
		expect_received(1, LENGTH);
	if (!initiator_turn())
		return;
	if (correct)
		expect_sent(1);
	fill(me.buffer, LENGTH, 2);
	if (!correct)
		expect_sent(1);
}

/* One poll retires all of them, and one byte of one has changed. */
MISTAKE(PAIR, changes_one_of_many_buffers)
{
	connect_pair();
	post_receive(.id = 1, .offset = INBOX, .length = 8);
	if (initiator_turn()) {
		for (size_t i = 0; i < 20; i++)
			post(WRITE, .offset = i * 500, .length = 400, .unsignalled = true);
		post(.id = 1, .length = 8);
	}
	if (target_turn())
		expect_received(1, 8);
	if (!initiator_turn())
		return;
	me.buffer[correct ? 5400 : 5399] = 1;
	expect_sent(1);
}

PAIR(reuses_a_buffer_after_the_reply_twin)
{
	connect_pair();
	post_receive(.id = 1, .offset = INBOX, .length = LENGTH);
	if (initiator_turn())
		post(.length = LENGTH, .unsignalled = true);
	if (target_turn()) {
		expect_received(1, LENGTH);
		run(.length = 8);
	}
	if (initiator_turn()) {
		expect_received(1, 8);
		fill(me.buffer, LENGTH, 2);
		run(WRITE, .length = LENGTH);
	}
}

/* Polls are matched to requests by counting, and the first of these gets no completion. */
PAIR(reuses_a_buffer_behind_inline_data_twin)
{
	connect_pair();
	if (!initiator_turn())
		return;
	post(WRITE, .length = 8, .flags = IBV_SEND_INLINE, .unsignalled = true);
	for (uint32_t round = 0; round < 2; round++) {
		fill(me.buffer, LENGTH, round);
		run(WRITE, .length = LENGTH);
	}
}

MISTAKE(SOLO, changes_a_fenced_buffer)
{
	connect_pair();
	post(READ, .id = 1, .offset = OUTBOX, .length = LENGTH, .remote = INBOX);
	post(.id = 2, .length = LENGTH, .flags = IBV_SEND_FENCE);
	if (!correct)
		fill(me.buffer, LENGTH, 2);
	post_receive(.offset = INBOX, .length = LENGTH);
	expect_sent(1);
	expect_sent(2);
}

/*
 * Memory
 */

static void *map_pages(void *address, int flags, int fd)
{
	void *pages = mmap(address, PAGES, PROT_READ | PROT_WRITE, flags, fd, 0);

	expect(pages != MAP_FAILED);
	return pages;
}

static struct ibv_mr *register_pages(void *pages)
{
	return made(
		ibv_reg_mr(me.pd, pages, PAGES, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ));
}

MISTAKE(SOLO, sends_from_unmapped_pages)
{
	void *pages = map_pages(NULL, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	struct ibv_mr *mr = register_pages(pages);

	connect_pair();
	map_pages(pages, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
	run(WRITE, .mr = correct ? register_pages(pages) : mr, .length = LENGTH,
	    .status = correct ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR);
}

MISTAKE(PAIR, serves_discarded_pages)
{
	struct ibv_mr *mr = register_pages(map_pages(NULL, MAP_PRIVATE | MAP_ANONYMOUS, -1));

	connect_pair();
	share_region(mr);
	if (target_turn())
		expect_ok(madvise(mr->addr, PAGES / 2, MADV_DONTNEED));
	if (initiator_turn())
		run(READ, .length = LENGTH, .remote = correct ? PAGES / 2 : 0,
		    .status = correct ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR);
}

/* The twin is a registration cache: its MR covers whole pages, and outlives many blocks. */
MISTAKE(SOLO, sends_from_a_freed_block)
{
	uintptr_t page = (uintptr_t)getpagesize(), block = (uintptr_t)made(malloc(LENGTH));
	uintptr_t start = block & ~(page - 1), end = align_up(block + LENGTH, page);
	struct ibv_mr *mr = made(ibv_reg_mr(me.pd, (void *)start, end - start, 0));

	connect_pair();
	free((void *)block);
	for (int i = 0; correct && i < 600; i++) {
		block = (uintptr_t)made(malloc(LENGTH));
		if (range_within(block, LENGTH, start, end - start))
			run(WRITE, .mr = mr, .offset = block - start, .length = LENGTH);
		else
			made(ibv_reg_mr(me.pd, (void *)block, LENGTH, 0));
		free((void *)block);
	}
	if (!correct)
		run(WRITE, .mr = mr, .offset = block - start, .length = LENGTH);
}

static void expect_registration(bool correct, void *pages, int access, int error)
{
	if (correct)
		expect_ok(ibv_dereg_mr(made(ibv_reg_mr(me.pd, pages, PAGES, access))));
	else
		expect_refused(ibv_reg_mr(me.pd, pages, PAGES, access), error);
}

static int open_file(off_t size)
{
	int fd = open("/var/tmp", O_TMPFILE | O_RDWR, 0600);

	expect_ok(ftruncate(fd, size));
	return fd;
}

MISTAKE(SOLO, registers_a_file_for_writing)
{
	expect_registration(correct, map_pages(NULL, MAP_SHARED, open_file(PAGES)),
			    correct ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_LOCAL_WRITE, EFAULT);
}

MISTAKE(SOLO, registers_past_the_end_of_a_file)
{
	expect_registration(correct, map_pages(NULL, MAP_PRIVATE, open_file(correct ? PAGES : 1)),
			    IBV_ACCESS_LOCAL_WRITE, EFAULT);
}

/* The same pages count again for each MR. */
MISTAKE(SOLO, passes_the_locked_memory_limit)
{
	void *pages = map_pages(NULL, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	struct ibv_mr *first;

	expect_ok(ibv_dereg_mr(me.mr));
	expect_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 2UL * PAGES, 2UL * PAGES }));
	first = register_pages(pages);
	register_pages(pages);
	if (correct)
		expect_ok(ibv_dereg_mr(first));
	expect_registration(correct, pages, 0, ENOMEM);
}

/*
 * Limits
 */

MISTAKE(PAIR, reads_more_than_the_peer_serves)
{
	struct ibv_qp_attr attr;
	int mask;

	connect_pair(.state = IBV_QPS_INIT);
	mask = describe_transition(&attr, IBV_QPS_RTR, peer.qpn, QP_OPTIONS());
	attr.max_dest_rd_atomic = 1;
	expect_ok(ibv_modify_qp(me.qp, &attr, mask));
	bring_up(me.qp, peer.qpn, QP_OPTIONS());
	post_receive(.id = 3, .offset = INBOX, .length = 8);
	if (initiator_turn()) {
		post(READ, .id = 1, .length = 8);
		post(READ, .id = 2, .length = 8, .flags = fence_if(correct));
		expect_sent(1);
		expect_completion(me.send_cq, 2, correct ? IBV_WC_SUCCESS : IBV_WC_REM_INV_REQ_ERR);
	}
	if (target_turn() && !correct)
		expect_completion(me.receive_cq, 3, IBV_WC_WR_FLUSH_ERR);
}

/* Whether its provider has room to spare or refuses the post, the mistake is named. */
MISTAKE(SOLO, sends_inline_without_room)
{
	struct ibv_qp_cap cap;

	connect_pair(.inline_size = correct ? 8 : 0, .granted = &cap);
	expect_equal(cap.max_inline_data, correct ? 8 : 0);
	if (!try_post(WRITE, .id = 1, .length = 8, .remote = INBOX, .flags = IBV_SEND_INLINE))
		expect_sent(1);
}

SOLO(builds_inline_without_room, .once = true, .needs = EXTENDED_VERBS)
{
	me.extended = true;
	me.send_cq = me.receive_cq = create_cq(4, NULL, 0);
	make_sends_inline_without_room(false);
}

/*
 * Completions
 */

SOLO(finds_poison_after_an_error_twin)
{
	struct ibv_wc wc;

	connect_pair();
	post_receive(.id = 1, .offset = INBOX, .length = LENGTH);
	post_receive(.id = 2, .offset = INBOX, .length = LENGTH);
	run(.length = 8);
	expect_equal(expect_received(1, 8).opcode, IBV_WC_RECV);
	move_qp(me.qp, IBV_QPS_ERR);
	wc = expect_completion(me.receive_cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_equal(wc.qp_num, me.qp->qp_num);
	if (me.extended)
		return;
	expect_equal(wc.opcode, 0x5a5a5a5a);
	expect_equal(wc.byte_len, 0x5a5a5a5a);
}

static struct ibv_cq_ex *extended_cq(void)
{
	me.extended = true;
	me.send_cq = create_cq(16, NULL, 0);
	connect_pair();
	return (struct ibv_cq_ex *)me.send_cq;
}

static void begin_batch(struct ibv_cq_ex *cq)
{
	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }))
		usleep(100);
}

SOLO(reads_poison_after_an_error_twin, .once = true, .needs = EXTENDED_VERBS)
{
	struct ibv_cq_ex *cq = extended_cq();

	post(WRITE, .length = 8, .rkey = 0);
	begin_batch(cq);
	expect_equal(cq->status, IBV_WC_REM_ACCESS_ERR);
	expect_equal(ibv_wc_read_qp_num(cq), me.qp->qp_num);
	expect_equal(ibv_wc_read_opcode(cq), 0x5a5a5a5a);
	expect_equal(ibv_wc_read_byte_len(cq), 0x5a5a5a5a);
	ibv_end_poll(cq);
}

MISTAKE(SOLO, never_ends_a_poll, .needs = EXTENDED_VERBS)
{
	struct ibv_cq_ex *cq = extended_cq();

	post(WRITE, .length = 8, .remote = INBOX);
	begin_batch(cq);
	if (correct)
		ibv_end_poll(cq);
	run(WRITE, .length = 8, .remote = INBOX);
}

MISTAKE(SOLO, ends_an_empty_poll, .needs = EXTENDED_VERBS)
{
	struct ibv_cq_ex *cq = extended_cq();

	expect_equal(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }), ENOENT);
	if (!correct)
		ibv_end_poll(cq);
}

MISTAKE(SOLO, destroys_a_cq_in_a_poll, .needs = EXTENDED_VERBS)
{
	struct ibv_cq_ex *cq = extended_cq();
	struct ibv_qp *qp = me.qp;

	post(WRITE, .length = 8, .remote = INBOX);
	begin_batch(cq);
	if (correct) {
		ibv_end_poll(cq);
		expect_ok(ibv_destroy_qp(qp));
	}
	expect_equal(ibv_destroy_cq(me.send_cq), correct ? 0 : EBUSY);
}

/* The provider's first touch of this page raises a signal, in the middle of its call. */
static void *tripwire;
static struct ibv_qp *handlers_qp;

static void use_queues_in_handler(int number)
{
	struct ibv_wc wc;

	expect_ok(mprotect(tripwire, PAGES, PROT_READ | PROT_WRITE));
	expect_equal(ibv_poll_cq(handlers_qp->send_cq, 1, &wc), 0);
	try_post_receive(.qp = handlers_qp, .length = 8);
}

static void *lay_tripwire(bool correct)
{
	/* A doorbell in the handler raises that signal again. */
	const struct sigaction action = { .sa_handler = use_queues_in_handler,
					  .sa_flags = SA_NODEFER };

	handlers_qp = connect_pair(.send_cq = create_cq(4, NULL, 0));
	if (correct)
		connect_pair();
	tripwire = map_pages(NULL, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	expect_ok(mprotect(tripwire, PAGES, PROT_NONE));
	expect_ok(sigaction(SIGSEGV, &action, NULL));
	return tripwire;
}

MISTAKE(SOLO, polls_in_a_handler)
{
	struct ibv_wc *wc = lay_tripwire(correct);

	post(WRITE, .id = 1, .length = 8, .remote = INBOX);
	while (!ibv_poll_cq(me.qp->send_cq, 1, wc))
		usleep(100);
	expect_equal(wc->wr_id, 1);
}

MISTAKE(SOLO, posts_in_a_handler)
{
	struct ibv_recv_wr *wr = lay_tripwire(correct), *bad;

	expect_ok(ibv_post_recv(me.qp, wr, &bad));
}

/* Arms the receive CQ, with a completion in it. Returns its channel's descriptor. */
static int arm_too_late(bool correct)
{
	struct ibv_comp_channel *channel = made(ibv_create_comp_channel(me.context));

	me.receive_cq = create_cq(16, channel, 0);
	connect_pair();
	post_receive(.id = 1, .offset = INBOX, .length = 8);
	run(.length = 8);
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	if (correct)
		expect_received(1, 8);
	return channel->fd;
}

MISTAKE(SOLO, sleeps_in_poll)
{
	poll(&(struct pollfd){ arm_too_late(correct), POLLIN }, 1, 100);
}

int __ppoll_chk(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *, size_t);

/* As a build with _FORTIFY_SOURCE calls it. The twin only naps. */
MISTAKE(SOLO, sleeps_in_ppoll)
{
	const struct timespec timeout = { .tv_nsec = (correct ? 1 : 100) * NS_PER_MS };

	__ppoll_chk(&(struct pollfd){ arm_too_late(false), POLLIN }, 1, &timeout, NULL,
		    sizeof(struct pollfd));
}

/* The CQ is empty just before the arming, so only the device's stall makes it lose the race. */
MISTAKE(SOLO, sleeps_in_a_race)
{
	struct ibv_comp_channel *channel = made(ibv_create_comp_channel(me.context));
	struct ibv_wc wc;

	me.receive_cq = create_cq(16, channel, 0);
	connect_pair();
	for (;;) {
		post_receive(.offset = INBOX, .length = 8);
		post(.id = 1, .length = 8);
		if (!poll_cq(me.receive_cq, 1, &wc))
			break;
		expect_sent(1);
	}
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	if (!correct || !poll_cq(me.receive_cq, 1, &wc))
		poll(&(struct pollfd){ channel->fd, POLLIN }, 1, 100);
}

MISTAKE(SOLO, sleeps_in_select)
{
	int fd = arm_too_late(correct);
	fd_set set;

	FD_ZERO(&set);
	FD_SET(fd, &set);
	select(fd + 1, &set, NULL, NULL, &(struct timeval){ .tv_usec = 100000 });
}

/* The twin sleeps on something else. */
MISTAKE(SOLO, sleeps_in_epoll)
{
	struct epoll_event event = { EPOLLIN };
	int fd = arm_too_late(false), set = epoll_create1(0);

	if (!correct)
		expect_ok(epoll_ctl(set, EPOLL_CTL_ADD, fd, &event));
	epoll_wait(set, &event, 1, 100);
}

static void take_event(struct ibv_cq *cq)
{
	void *context;

	expect_ok(ibv_get_cq_event(cq->channel, &cq, &context));
}

/* A second message wakes it, which hides the mistake. */
MISTAKE(SOLO, sleeps_in_get_cq_event)
{
	arm_too_late(correct);
	post_receive(.id = 2, .offset = INBOX, .length = 8);
	post(.length = 8);
	take_event(me.receive_cq);
}

/* The usual loop: an event is owed for the completion, though the CQ was armed again. */
SOLO(sleeps_with_an_event_pending_twin)
{
	int fd = arm_too_late(true);

	post_receive(.id = 2, .offset = INBOX, .length = 8);
	run(.length = 8);
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	expect_equal(poll(&(struct pollfd){ fd, POLLIN }, 1, -1), 1);
}

static void *acknowledge(void *cq)
{
	settle();
	ibv_ack_cq_events(cq, 1);
	return NULL;
}

/* It hangs, as it would on any device. */
MISTAKE(SOLO, destroys_a_cq_with_an_event)
{
	pthread_t thread;

	arm_too_late(true);
	post_receive(.id = 2, .offset = INBOX, .length = 8);
	run(.length = 8);
	take_event(me.receive_cq);
	expect_ok(ibv_destroy_qp(me.qp));
	if (correct)
		expect_ok(pthread_create(&thread, NULL, acknowledge, me.receive_cq));
	expect_ok(ibv_destroy_cq(me.receive_cq));
}

/*
 * Timing
 */

static void race_receive(bool correct)
{
	if (correct)
		post_receive(.offset = INBOX, .length = 8);
	post(.id = 1, .length = 8);
	post_receive(.offset = INBOX, .length = 8);
}

MISTAKE(SOLO, sends_before_the_receive)
{
	connect_pair(.rnr_retry = 0);
	race_receive(correct);
	expect_completion(me.send_cq, 1, correct ? IBV_WC_SUCCESS : IBV_WC_RNR_RETRY_EXC_ERR);
}

/* The twin's timer is short, and it may use RNR as flow control. */
MISTAKE(SOLO, stalls_before_the_receive)
{
	uint64_t start = now_ns();

	connect_pair(.rnr_timer = correct ? 12 : 27);
	race_receive(false);
	expect_sent(1);
	expect(correct || now_ns() - start > 122 * NS_PER_MS);
}

MISTAKE(SOLO, sends_a_datagram_before_the_receive, .needs = UD_QPS)
{
	connect_pair(.type = IBV_QPT_UD);
	if (correct)
		post_receive(.id = 1, .offset = INBOX, .length = GRH_SIZE + 16);
	post(.id = 1, .length = 8);
	post_receive(.id = 1, .offset = INBOX, .length = GRH_SIZE + 16);
	expect_sent(1);
	run(.length = 16);
	expect_received(1, GRH_SIZE + (correct ? 8 : 16));
}
