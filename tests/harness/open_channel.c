// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Preloaded into rping, to mend a race of its own. Before rdma-core 59 it closes its event channel
 * without stopping the thread that reads it. If that thread is between two calls just then, the
 * next fails with EBADF, as it does on Linux, and a run that went well exits with 255.
 */
#include <rdma/rdma_cma.h>

#include "util/basics.h"

/* Keeps LeakSanitizer from reporting the channel, which now ends with the process. */
static struct rdma_event_channel *volatile left_open;

EXPORT void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	left_open = channel;
}
