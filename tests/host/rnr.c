// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A sender that waits for a receive, and does not poll, costs next to nothing and is not forgotten. */
/* test: quick -- --brief */
#include "tests/daemon/daemon_pid.h"

#define SENDERS 20

/* At the shortest RNR timer, each sender would be tried 20,000 times in this while. */
#define WAIT_US 200000
#define MAX_TRIES_EACH 50
/* The pauses grow with the time waited, so the first milliseconds have as many tries as that while. */
#define BACK_OFF_US 10000

static long number_in_file(const char *path, const char *label)
{
	FILE *file = made(fopen(path, "r"));
	char line[256];

	do
		expect(fgets(line, sizeof(line), file));
	while (strncmp(line, label, strlen(label)) != 0);
	fclose(file);
	return strtol(line + strlen(label), NULL, 10);
}

static long count_tries(void)
{
	return number_in_file("/sys/class/infiniband/nonic0/ports/1/hw_counters/out_of_buffer", "");
}

static long count_wakeups(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return number_in_file(path, "voluntary_ctxt_switches:");
}

/* If the daemon polls the doorbells, a post returns before its first try. */
static void await_first_tries(long before)
{
	uint64_t deadline = now_ns() + PATIENCE_NS;

	while (count_tries() - before < SENDERS)
		expect(now_ns() < deadline);
}

static void wait_and_receive(struct ibv_srq *srq)
{
	struct ibv_qp *qps[SENDERS];
	long tries = count_tries();

	for (int i = 0; i < SENDERS; i++)
		qps[i] = connect_pair(.srq = srq);
	for (int i = 0; i < SENDERS && !me.is_target; i++)
		post(.qp = qps[i], .length = 8);
	if (target_turn()) {
		pid_t daemon = find_daemon();
		long wakeups;

		await_first_tries(tries);
		usleep(BACK_OFF_US);
		tries = count_tries();
		wakeups = count_wakeups(daemon);
		usleep(WAIT_US);
		expect(count_wakeups(daemon) - wakeups < (long)SENDERS * MAX_TRIES_EACH);
		expect(count_tries() - tries < (long)SENDERS * MAX_TRIES_EACH);
		for (int i = 0; i < SENDERS; i++) {
			post_receive(.qp = qps[i], .id = i, .length = 8);
			expect_received(i, 8);
		}
	}
	for (int left = initiator_turn() ? SENDERS : 0; left--;)
		expect_sent(0);
}

PAIR(waiting_for_a_qp, .once = true)
{
	wait_and_receive(NULL);
}

PAIR(waiting_for_an_srq, .once = true)
{
	wait_and_receive(create_srq(4, 1));
}

/* The daemon has to keep the sender's deadlines, whatever the sender's clock says. */
PAIR(limited_retries_go_on_while_the_sender_sleeps, .once = true)
{
	struct ibv_comp_channel *channel = made(ibv_create_comp_channel(me.context));

	me.send_cq = create_cq(4, channel, 0);
	connect_pair(.rnr_retry = 3, .rnr_timer = 14);
	if (initiator_turn()) {
		expect_ok(ibv_req_notify_cq(me.send_cq, 0));
		post(.length = 8);
		expect(becomes_readable(channel->fd, PATIENCE_NS));
		expect_completion(me.send_cq, 0, IBV_WC_RNR_RETRY_EXC_ERR);
	}
}
