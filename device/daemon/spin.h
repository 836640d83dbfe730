/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Waking a sleeping CPU takes longer than most commands do, and commands come in runs.
 * So both ends of the control socket poll for a moment before they sleep. They yield
 * as they do, since the other end may need this very CPU. But a yield to a busy thread
 * loses its whole time slice, so one that takes long ends the polling for a while.
 */
#ifndef NONIC_DAEMON_SPIN_H
#define NONIC_DAEMON_SPIN_H

#include <sched.h>
#include <stdbool.h>

#include "util/clock.h"
#include "util/compiler.h"

#define SPIN_WINDOW_NS (50 * NS_PER_US)
#define SLOW_YIELD_NS (500 * NS_PER_US)
/* The pause doubles with each slow yield in a row, until they take 2% of the time. */
#define MAX_STRIKES 6
#define STRIKES_FORGOTTEN_NS (10 * NS_PER_MS)

struct spinner {
	uint64_t until, barred_until;
	unsigned int strikes;
};

static inline void spin_begin(struct spinner *spinner)
{
	spinner->until = now_ns() + SPIN_WINDOW_NS;
}

/* Whether to poll once more. If not, it is time to sleep. */
static inline bool spin_again(struct spinner *spinner)
{
	uint64_t start = now_ns(), taken;

	if (start >= spinner->until || start < spinner->barred_until)
		return false;
	sched_yield();
	taken = now_ns() - start;
	if (taken <= SLOW_YIELD_NS)
		return true;

	if (start > spinner->barred_until + STRIKES_FORGOTTEN_NS)
		spinner->strikes = 0;
	spinner->strikes = MIN_OF(spinner->strikes + 1, MAX_STRIKES);
	spinner->barred_until = start + MIN_OF(taken << spinner->strikes, NS_PER_S);
	return true;
}

#endif
