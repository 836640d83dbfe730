// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sched.h>

#include "providers/common/lock.h"

#define SPINS_BEFORE_YIELD 128

void queue_lock_wait(struct queue_lock *lock)
{
	unsigned int spins = 0;

	while (read_once(&lock->held) || __atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE)) {
		if (++spins < SPINS_BEFORE_YIELD)
			cpu_relax();
		else
			sched_yield();
	}
}
