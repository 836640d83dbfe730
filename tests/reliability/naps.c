// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A nap in a signal handler stands for a thread that gets no CPU, at any point in a poll. */
/* test: quick -- --brief */
#include <signal.h>
#include <time.h>

#include "tests/behaviour/fixture/fixture.h"

#define ROUNDS 40
#define BURST 48
#define NAP_NS (40 * NS_PER_MS)

static void nap(int signal)
{
	nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
}

PAIR(napping_receiver_gets_every_datagram_in_order, .once = true)
{
	const struct sigaction napping = { .sa_handler = nap, .sa_flags = SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	timer_t timer;

	expect_ok(sigaction(SIGUSR1, &napping, NULL));
	expect_ok(timer_create(CLOCK_MONOTONIC, &event, &timer));
	connect_pair(.type = IBV_QPT_UD);
	for (uint32_t round = 0; round < ROUNDS; round++) {
		const struct itimerspec soon = { .it_value.tv_nsec = (1 + round) * NS_PER_US };

		for (uint32_t i = 0; me.is_target && i < BURST; i++)
			post_receive(.id = i, .length = GRH_SIZE);
		meet();
		for (uint32_t i = 0; !me.is_target && i < BURST; i++)
			run(.opcode = IBV_WR_SEND_WITH_IMM, .immediate = i);
		for (uint32_t i = 0; me.is_target && i < BURST; i++) {
			expect_equal(expect_received(i, GRH_SIZE).imm_data, i);
			if (!i)
				expect_ok(timer_settime(timer, 0, &soon, NULL));
		}
	}
}
