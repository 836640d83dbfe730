/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A device that checks programs must see a send buffer as it was when it was
 * posted, and a store to the doorbell page reaches it too late for that.
 */
#ifndef NONIC_STRICT_ABI_H
#define NONIC_STRICT_ABI_H

/* In nonic_context_resp.flags. It comes only without an entry point. */
#define NONIC_CONTEXT_ANNOUNCE_SENDS (1U << 0)

/*
 * A method of UVERBS_OBJECT_QP. With that flag, the program calls it after it has
 * published send WQEs and before it rings, and ignores its result.
 */
#define NONIC_METHOD_QP_ANNOUNCE (1U << 12)
#define NONIC_ATTR_QP_ANNOUNCE_HANDLE (1U << 12)

#endif
