// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A program can truncate a file that it has registered, and the daemon's next touch of
 * it then raises SIGBUS. That must not end every other program's fabric. A NIC would
 * go on using its pinned pages, which nobody else sees; the daemon gets such a page too.
 */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/daemon/daemon.h"

static uintptr_t page_size;

/* If that cannot be done, the access is repeated without the handler. */
static void replace_page(int number, siginfo_t *fault, void *context)
{
	void *page = (void *)((uintptr_t)fault->si_addr & ~(page_size - 1));
	int saved_errno = errno;

	if (fault->si_code != BUS_ADRERR ||
	    mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) == MAP_FAILED)
		signal(SIGBUS, SIG_DFL);
	errno = saved_errno;
}

static int start(void)
{
	const struct sigaction action = { .sa_sigaction = replace_page, .sa_flags = SA_SIGINFO };

	page_size = (uintptr_t)getpagesize();
	return sigaction(SIGBUS, &action, NULL) ? daemon_fail(errno, "cannot handle SIGBUS") : 0;
}

static const struct service truncation_service = { .name = "truncation", .start = start };
REGISTRY_ADD(services, truncation_service);
