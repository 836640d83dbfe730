/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the efa model's driver and its queue format agree on. */
#ifndef NONIC_MODELS_EFA_FORMAT_H
#define NONIC_MODELS_EFA_FORMAT_H

#include "device/datapath/queue/ring_access.h"
#include "kernel-headers/efa-queues.h"

/* The NIC's trapped doorbells are an array of words, in the order of the engine's numbers. */
#define EFA_DOORBELL_SIZE sizeof(uint32_t)

#endif
