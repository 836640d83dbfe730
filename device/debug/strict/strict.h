/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Strict mode: checks for the bugs that a device which runs each request at once would hide. */
#ifndef NONIC_DEBUG_STRICT_STRICT_H
#define NONIC_DEBUG_STRICT_STRICT_H

#include "device/datapath/queue/queue_ops.h"
#include "device/debug/strict/findings.h"
#include "device/server/session.h"

struct range;
struct request;
struct uverbs_context;
struct uverbs_mr;

/* The process that created @qp, or NULL. */
const struct session *strict_session_of(const struct qp *qp);

/* How many send requests the program was told that @qp holds. */
uint32_t strict_send_depth(const struct qp *qp);

/* As in the observers and struct cm_hook. They do nothing unless the fabric is strict. */
int strict_check_pinning(struct request *request, const struct range *range, bool writable);
void strict_check_deregistration(const struct uverbs_mr *mr);
void strict_check_leaks(const struct uverbs_context *context);
void strict_report_inherited_channel(const struct session *opener);
bool strict_note_sends(struct qp *qp, uint32_t streamer);
uint64_t strict_admit(struct qp *qp, struct send_wr *wr);
void strict_note_completion(struct qp *qp, uint32_t position, enum wc_status status);
void strict_note_rnr(const struct qp *qp, uint8_t timer);
void strict_swapping(struct qp *qp, uint32_t one, uint32_t other);
void strict_report_overrun(struct cq *cq);

/* No later load of a watched buffer in that MR, or of that process, can be a second look. */
void stale_note_deregistration(uint32_t key);
void stale_note_exit(const struct session *session);

/* Notes the posts that the process of @qp has made without waiting. */
void strict_catch_up(const struct qp *qp);
void strict_forget_qp(const struct qp *qp);

/* Before the WQE at @position is first admitted. Returns 0, or when to fetch it and ask again. */
uint64_t strict_reorder(struct qp *qp, uint32_t position);
void strict_reorder_restart(const struct qp *qp);

extern const struct pages_observer strict_pages_observer;

#endif
