// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Threads that post, poll, modify and destroy at once. */
/* test: quick asan tsan */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/behaviour/fixture/fixture.h"

#define COUNT 2000

static atomic_uint polled;
static atomic_uchar returned[2 * COUNT];
static atomic_bool handled;

static pthread_t start(void *(*body)(void *), uintptr_t argument)
{
	pthread_t thread;

	expect_ok(pthread_create(&thread, NULL, body, (void *)argument));
	return thread;
}

/* Makes the requests from @first on, waiting whenever the queue is full. */
static void *post_writes(void *first)
{
	for (uint32_t i = 0; i < COUNT; i++) {
		int error;

		while ((error = try_post(WRITE, .id = (uintptr_t)first + i, .length = 8)) == ENOMEM)
			usleep(10);
		expect_ok(error);
	}
	return NULL;
}

static void *poll_all(void *unused)
{
	uint64_t deadline = now_ns() + 3 * PATIENCE_NS;
	struct ibv_wc wcs[4];

	while (polled < 2 * COUNT) {
		int count = poll_cq(me.send_cq, 4, wcs);

		for (int i = 0; i < count; i++) {
			expect_equal(wcs[i].status, IBV_WC_SUCCESS);
			expect_equal(returned[wcs[i].wr_id]++, 0);
			polled++;
		}
		if (!count)
			usleep(10);
		expect(now_ns() < deadline);
	}
	return NULL;
}

PAIR(two_posters_and_two_pollers_see_each_request_once)
{
	pthread_t threads[3];

	connect_pair();
	if (!initiator_turn())
		return;
	threads[0] = start(post_writes, 0);
	threads[1] = start(post_writes, COUNT);
	threads[2] = start(poll_all, 0);
	poll_all(NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

PAIR(no_request_vanishes_in_the_race_with_an_error)
{
	for (uint32_t round = 0; round < 5; round++) {
		bool flushing = false;
		pthread_t poster;

		connect_pair();
		if (me.is_target)
			continue;
		poster = start(post_writes, 0);
		for (uint32_t id = 0; id < COUNT; id++) {
			struct ibv_wc wc = next_completion(me.send_cq);

			flushing |= wc.status == IBV_WC_WR_FLUSH_ERR;
			expect_equal(wc.wr_id, id);
			expect_equal(wc.status, flushing ? IBV_WC_WR_FLUSH_ERR : IBV_WC_SUCCESS);
			if (id == round * 70)
				move_qp(me.qp, IBV_QPS_ERR);
		}
		pthread_join(poster, NULL);
		expect(flushing);
	}
}

static void *churn_qps(void *swapped)
{
	const struct qp_options *options =
		QP_OPTIONS(.send_cq = swapped ? me.receive_cq : me.send_cq,
			   .receive_cq = swapped ? me.send_cq : me.receive_cq);

	for (int i = 0; i < 20; i++) {
		struct ibv_qp *qp = made(try_create_qp(options));

		bring_up(qp, qp->qp_num, options);
		post_receive(.qp = qp, .offset = swapped ? 8 : 16, .length = 8);
		post(.qp = qp, .length = 8);
		if (i % 2)
			move_qp(qp, IBV_QPS_RESET);
		expect_ok(ibv_destroy_qp(qp));
	}
	return NULL;
}

SOLO(qps_with_swapped_cqs_come_and_go)
{
	pthread_t other = start(churn_qps, 1);

	churn_qps(NULL);
	pthread_join(other, NULL);
	expect_empty(me.send_cq);
	expect_empty(me.receive_cq);
}

static struct ibv_qp *qps[2];

static void *send_numbers(void *which)
{
	struct ibv_qp *qp = qps[(uintptr_t)which];

	for (uint32_t i = 0; i < COUNT / 4; i++) {
		uint32_t number = (uintptr_t)which * COUNT + i;
		struct ibv_sge sge = { (uintptr_t)&number, sizeof(number) };

		run(.qp = qp, .flags = IBV_SEND_INLINE, .sges = &sge, .sge_count = 1);
	}
	return NULL;
}

static void *receive_numbers(void *unused)
{
	for (int i = 0; i < COUNT / 4; i++) {
		struct ibv_wc wc = next_completion(me.receive_cq);

		expect_equal(wc.status, IBV_WC_SUCCESS);
		expect_equal(returned[((uint32_t *)me.buffer)[wc.wr_id]]++, 0);
		post_receive(.id = wc.wr_id, .offset = 4 * wc.wr_id, .length = 4);
	}
	return NULL;
}

PAIR(two_senders_and_two_receivers_share_an_srq)
{
	void *(*body)(void *) = me.is_target ? receive_numbers : send_numbers;
	struct ibv_srq *srq = create_srq(64, 1);
	pthread_t other;

	for (int i = 0; i < 2; i++)
		qps[i] = connect_pair(.srq = srq, .send_cq = create_cq(4, NULL, 0));
	for (int i = 0; i < 64; i++)
		post_receive(.id = i, .offset = 4 * i, .length = 4);
	meet();
	other = start(body, 1);
	body(NULL);
	pthread_join(other, NULL);
}

static void *acknowledge_late(void *event)
{
	settle();
	handled = true;
	ibv_ack_async_event(event);
	return NULL;
}

SOLO(destroying_an_srq_waits_for_the_event_being_handled)
{
	struct ibv_srq *srq = create_srq(4, 1);
	struct ibv_async_event event;
	pthread_t handler;

	connect_pair(.srq = srq);
	post_receive();
	expect_ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 1 }, IBV_SRQ_LIMIT));
	run();
	expect_ok(ibv_get_async_event(me.context, &event));
	expect_equal(event.event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
	expect_ok(ibv_destroy_qp(me.qp));
	handler = start(acknowledge_late, (uintptr_t)&event);
	expect_ok(ibv_destroy_srq(srq));
	expect(handled);
	pthread_join(handler, NULL);
}
