// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A program whose daemon is killed. daemon.sh runs it. */
#include <signal.h>

#include "tests/behaviour/fixture/fixture.h"

PAIR(program_hears_of_it_and_can_tear_down, .once = true)
{
	const char *daemon = getenv("NONIC_TEST_DAEMON");
	struct ibv_wc wc;

	expect(daemon && atoi(daemon) > 1);
	connect_pair();
	run(WRITE, .length = 8);
	post_receive(.id = 1, .length = 8);
	if (initiator_turn()) {
		/* The target's one receive goes to the first, and the second waits. */
		run(.length = 8);
		post(.id = 2, .length = 8);
		expect_ok(kill(atoi(daemon), SIGKILL));
	}
	expect_event(IBV_EVENT_DEVICE_FATAL, NULL);
	expect_refused(ibv_alloc_pd(me.context), EIO);
	if (!me.is_target) {
		wc = next_completion(me.send_cq);
		expect(wc.wr_id == 2 && wc.status != IBV_WC_SUCCESS);
		wc = next_completion(me.receive_cq);
		expect(wc.wr_id == 1 && wc.status != IBV_WC_SUCCESS);
	}
	if (!try_post(WRITE, .id = 3, .length = 8))
		expect(next_completion(me.send_cq).status != IBV_WC_SUCCESS);

	expect_ok(ibv_destroy_qp(me.qp));
	expect_ok(ibv_destroy_cq(me.send_cq));
	expect_ok(ibv_destroy_cq(me.receive_cq));
	expect_ok(ibv_dereg_mr(me.mr));
	expect_ok(ibv_dealloc_pd(me.pd));
	expect_ok(ibv_close_device(me.context));
}
