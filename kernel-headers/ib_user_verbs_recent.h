/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Values of the uverbs ABI that only recent kernels' headers have. The names
 * lack Linux's IB_ prefix, so that they cannot clash with those headers.
 */
#ifndef NONIC_IB_USER_VERBS_RECENT_H
#define NONIC_IB_USER_VERBS_RECENT_H

#define UVERBS_DEVICE_FLUSH_GLOBAL (1ULL << 38)
#define UVERBS_DEVICE_FLUSH_PERSISTENT (1ULL << 39)
#define UVERBS_DEVICE_ATOMIC_WRITE (1ULL << 40)

enum uverbs_odp_general_caps {
	UVERBS_ODP_EXPLICIT = 1 << 0,
	UVERBS_ODP_IMPLICIT = 1 << 1,
};

enum uverbs_odp_transport_caps {
	UVERBS_ODP_SEND = 1 << 0,
	UVERBS_ODP_RECV = 1 << 1,
	UVERBS_ODP_WRITE = 1 << 2,
	UVERBS_ODP_READ = 1 << 3,
	UVERBS_ODP_ATOMIC = 1 << 4,
	UVERBS_ODP_SRQ_RECV = 1 << 5,
	UVERBS_ODP_FLUSH = 1 << 6,
	UVERBS_ODP_ATOMIC_WRITE = 1 << 7,
};

#endif
