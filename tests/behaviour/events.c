// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion channels: arming, solicited events, vectors and moderation. */
/* test: quick asan */
#include <fcntl.h>

#include "tests/behaviour/fixture/fixture.h"

static struct ibv_comp_channel *channel;

static void connect_with_channel(void)
{
	channel = made(ibv_create_comp_channel(me.context));
	me.receive_cq = create_cq(64, channel, 0);
	connect_pair();
}

static struct ibv_cq *take_cq_event(void)
{
	struct ibv_cq *cq;
	void *context;

	if (!becomes_readable(channel->fd, PATIENCE_NS))
		fail("no completion event came");
	expect_ok(ibv_get_cq_event(channel, &cq, &context));
	expect(context == &me);
	ibv_ack_cq_events(cq, 1);
	return cq;
}

#define expect_cq_event(cq) expect(AT(take_cq_event()) == (cq))
#define expect_no_cq_event() expect(!becomes_readable(channel->fd, 2 * NS_PER_MS))

/* Both sides call it. Afterwards the target has a completion, which it has not polled. */
static void deliver(unsigned int flags)
{
	if (target_turn())
		post_receive(.offset = 8, .length = 8);
	if (initiator_turn())
		run(.flags = flags, .length = 8);
	meet();
}

PAIR(one_event_for_each_arming)
{
	connect_with_channel();
	deliver(0);
	expect_no_cq_event();
	for (int round = 0; round < 2; round++) {
		if (me.is_target) {
			expect_received(0, 8);
			expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
			expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
			expect_no_cq_event();
		}
		deliver(0);
		deliver(0);
		if (me.is_target) {
			expect_cq_event(me.receive_cq);
			expect_no_cq_event();
			expect_received(0, 8);
		}
	}
}

/*
 * ib_send_lat -e arms before it polls, and takes each event for a completion. MANA, which has
 * no solicited events either, does raise another.
 */
PAIR(arming_raises_no_second_event_for_a_completion, .needs = SOLICITED_EVENTS)
{
	connect_with_channel();
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	deliver(0);
	if (!me.is_target)
		return;
	expect_cq_event(me.receive_cq);
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	expect_no_cq_event();
}

PAIR(solicited_only_waits_for_the_flag_or_an_error, .needs = SOLICITED_EVENTS)
{
	connect_with_channel();
	expect_ok(ibv_req_notify_cq(me.receive_cq, 1));
	deliver(0);
	expect_no_cq_event();
	deliver(IBV_SEND_SOLICITED);
	if (!me.is_target)
		return;
	expect_cq_event(me.receive_cq);
	expect_received(0, 8);
	expect_received(0, 8);
	expect_ok(ibv_req_notify_cq(me.receive_cq, 1));
	post_receive(.length = 8);
	move_qp(me.qp, IBV_QPS_ERR);
	expect_cq_event(me.receive_cq);
}

PAIR(arming_for_any_outranks_arming_for_solicited, .needs = SOLICITED_EVENTS)
{
	connect_with_channel();
	for (int order = 0; order < 2; order++) {
		expect_ok(ibv_req_notify_cq(me.receive_cq, order));
		expect_ok(ibv_req_notify_cq(me.receive_cq, !order));
		deliver(0);
		if (me.is_target) {
			expect_cq_event(me.receive_cq);
			expect_received(0, 8);
		}
		deliver(IBV_SEND_SOLICITED);
		expect_no_cq_event();
		if (me.is_target)
			expect_received(0, 8);
	}
}

PAIR(arming_an_idle_cq_again_loses_no_later_event)
{
	connect_with_channel();
	for (int armings = 3; armings; armings--) {
		for (int i = 0; i < armings; i++)
			expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
		deliver(0);
		if (me.is_target) {
			expect_cq_event(me.receive_cq);
			expect_received(0, 8);
		}
	}
}

/* Each side arms just as the other sends. A lost event would leave both asleep. */
PAIR(no_event_is_lost_in_the_race_with_arming)
{
	connect_with_channel();
	post_receive(.id = 0, .length = 8);
	for (uint32_t i = 0; i < 500; i++) {
		struct ibv_wc wc;

		post_receive(.id = i + 1, .length = 8);
		if (!me.is_target)
			run(.length = 8);
		for (uint32_t spin = i * 37 % 400; spin--;)
			cpu_relax();
		for (;;) {
			expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
			if (poll_cq(me.receive_cq, 1, &wc))
				break;
			expect_cq_event(me.receive_cq);
		}
		expect(wc.wr_id == i && wc.status == IBV_WC_SUCCESS);
		if (me.is_target)
			run(.length = 8);
	}
}

SOLO(every_vector_delivers_and_names_its_cq)
{
	int vectors = me.context->num_comp_vectors;

	channel = made(ibv_create_comp_channel(me.context));
	expect(vectors >= 4);
	expect_refused(ibv_create_cq(me.context, 4, NULL, channel, vectors), EINVAL);
	expect_refused(ibv_create_cq(me.context, 4, NULL, channel, -1), EINVAL);
	for (int vector = 0; vector < vectors; vector++) {
		struct ibv_cq *cq = create_cq(4, channel, vector);

		connect_pair(.send_cq = cq);
		expect_ok(ibv_req_notify_cq(cq, 0));
		post(WRITE);
		expect_cq_event(cq);
	}
}

SOLO(empty_channel_that_does_not_block, .once = true)
{
	struct ibv_cq *cq;
	void *context;

	connect_with_channel();
	expect_ok(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	expect_equal(ibv_get_cq_event(channel, &cq, &context), -1);
	expect_equal(errno, EAGAIN);
}

/* ibv_destroy_cq() waits for every event that was read, so a wrong count hangs it. */
SOLO(destroying_a_cq_withdraws_its_unread_events)
{
	struct ibv_cq *goes, *stays;
	struct ibv_qp *qp;

	channel = made(ibv_create_comp_channel(me.context));
	goes = create_cq(16, channel, 0);
	stays = create_cq(16, channel, 0);
	qp = connect_pair(.send_cq = goes);
	for (int i = 0; i < 3; i++) {
		expect_ok(ibv_req_notify_cq(goes, 0));
		run(WRITE);
	}
	expect_cq_event(goes);
	connect_pair(.send_cq = stays);
	expect_ok(ibv_req_notify_cq(stays, 0));
	run(WRITE);
	expect_ok(ibv_destroy_qp(qp));
	expect_ok(ibv_destroy_cq(goes));
	expect_cq_event(stays);
	expect_no_cq_event();
	expect_equal(ibv_destroy_comp_channel(channel), EBUSY);
}

static void moderate(uint16_t count, uint16_t period_us)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { count, period_us } };

	expect_ok(ibv_modify_cq(me.receive_cq, &attr));
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
}

SOLO(moderation_holds_an_event_until_the_count_or_the_period, .needs = CQ_MODERATION)
{
	struct ibv_device_attr_ex device;
	uint16_t period_us;
	uint64_t start;

	expect_ok(ibv_query_device_ex(me.context, NULL, &device));
	period_us = MIN_OF(device.cq_mod_caps.max_cq_period, 4000);
	expect(period_us > 0 && device.cq_mod_caps.max_cq_count >= 3);
	connect_with_channel();

	moderate(3, period_us);
	start = now_ns();
	deliver(0);
	expect_cq_event(me.receive_cq);
	expect(now_ns() - start >= period_us * NS_PER_US);
	expect_received(0, 8);

	moderate(3, device.cq_mod_caps.max_cq_period);
	for (int i = 0; i < 3; i++)
		deliver(0);
	expect_cq_event(me.receive_cq);
}
