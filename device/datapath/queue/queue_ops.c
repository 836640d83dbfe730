// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/datapath/queue/queue_ops.h"

const struct queue_ops *queue_formats[QUEUE_FORMATS];

void queue_formats_link(void)
{
	registry_for_each(queue_ops, ops)
		queue_formats[ops->format] = ops;
}

uint32_t doorbell_context(uint32_t doorbell)
{
	if (doorbell < FIRST_SHARED_RQ)
		return tables.qps[doorbell].context;
	if (doorbell < FIRST_CQ_DOORBELL)
		return tables.rqs[doorbell].context;
	return doorbell < FABRIC_DOORBELLS ? tables.cqs[doorbell - FIRST_CQ_DOORBELL].context : 0;
}
