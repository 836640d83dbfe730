// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The mistakes on EFA's SRD, and one that only SRD has, for transports.sh. */
/* build: tests/strict/mistakes.c tests/strict/early_uses.c tests/efa/efa_cases.c test-fixture efa ibverbs -DOTHER_TRANSPORT */
#include "tests/efa/rig.h"
#include "tests/strict/mistake.h"

struct ibv_qp *open_on_transport(const struct qp_options *options)
{
	return open_pair(.send_cq = options->send_cq, .receive_cq = options->receive_cq);
}

void post_on_transport(const struct request *request)
{
	struct request unfenced = *request;

	/* SRD has no fence. */
	unfenced.flags &= ~IBV_SEND_FENCE;
	submit_request(&unfenced);
}

void receive_on_transport(const struct request *request)
{
	expect_ok(submit_receive(request));
}

/* One batch, so that the flag is there for the data to be swapped with. */
MISTAKE(PAIR, trusts_a_flag_on_the_same_qp)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(connect_pair());

	post_receive(.id = 2, .offset = INBOX, .length = 8);
	meet();
	if (me.is_target) {
		expect_received(2, 8);
		expect_equal(me.buffer[0], correct ? 'x' : 0);
		return;
	}
	memset(me.buffer, 'x', LENGTH);
	if (correct)
		run(WRITE, .length = LENGTH);
	ibv_wr_start(qp);
	if (!correct)
		add_request(REQUEST(WRITE, .length = LENGTH));
	add_request(REQUEST(.length = 8));
	expect_ok(ibv_wr_complete(qp));
	next_completion(me.send_cq);
}

MISTAKE(SOLO, sends_what_it_reads)
{
	connect_pair();
	post_receive(.offset = OUTBOX, .length = LENGTH);
	post(READ, .length = LENGTH, .remote = INBOX);
	if (correct)
		next_completion(me.send_cq);
	post(.length = LENGTH);
	next_completion(me.receive_cq);
}
