/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How the daemon's control path creates, changes and frees what engines share.
 *
 * A call returns 0 or an errno. ENGINE_BUSY means that an engine is in the way:
 * make the same call again later. The caller checks its arguments and keeps the
 * reference counts; it frees a queue only after all that use it.
 */
#ifndef NONIC_CORE_CORE_H
#define NONIC_CORE_CORE_H

#include <errno.h>
#include <sys/types.h>

#include "device/datapath/state/verbs.h"
#include "ipc/engine_host.h"
#include "device/datapath/state/qp_settings.h"

#define ENGINE_BUSY EAGAIN

struct ah;
struct cq;
struct qp;
struct rq;

/*
 * The fabric
 */

/* Makes the shared state. Call it before anything that touches `fabric`. */
int engine_start(void);

/*
 * Does the work that engines left to the daemon, and returns when to call it
 * next, which may have passed. Call it last before each sleep of the loop, and
 * sleep no longer than that, or than it takes engine_wake_fd() to be readable.
 */
uint64_t engine_serve(void);

/* A pipe, which the caller drains. */
int engine_wake_fd(void);

/* Call it as the loop wakes, so that engines spare themselves waking it. */
void engine_awake(void);

/* Answers an engine's fetch. The descriptors stay the daemon's. */
int engine_grant(uint32_t process, enum engine_resource resource, uint32_t id,
		 struct engine_grant *grant);

/* How engine_grant() finds the wire's sockets. Gives -1 for an unknown id. */
void engine_set_wire_sockets(int (*lookup)(uint32_t id));

/* How reasons reach a process that runs with --verbose. */
void engine_set_teller(void (*tell)(uint32_t process, const char *reason));

/*
 * Processes and their memory
 */

/* The descriptors stay the caller's until the process is removed. @socket is connected to it. */
int engine_add_process(int memory_fd, int socket, uint64_t canary, uint32_t *id);

/* Whether some thread inside the engine is stopped, or is in a process that cannot be seen. */
bool engine_may_have_stopped_thread(void);

/* Names what a stopped thread of @process holds, and others may wait for. False if nothing. */
bool engine_describe_stopped(uint32_t process, char *text, size_t size);

/* It is proven dead or has called exec: redoes its journals and frees its locks. */
void engine_remove_process(uint32_t id);

/* Takes a reference on a known file that is mapped up to @end at least. 0 if there is none. */
uint32_t shared_file_get(dev_t device, ino_t inode, uint64_t end, bool writable);

/*
 * Maps a file, keeping a duplicate of @fd, and gives the first reference. Programs never map a file
 * that @has_name: closing it would drop their record locks, and an idle one would keep its space.
 */
int shared_file_create(int fd, bool has_name, uint32_t *id);

/* Both take 0 for none. Entries below take their own references on their locations. */
void shared_file_hold(uint32_t id);
void shared_file_put(uint32_t id);

uint32_t shared_file_count(void);

/* The daemon's descriptor for a file. */
int shared_file_fd(uint32_t id);

/* Makes zeroed shared memory of the device's own, with one reference on its file. */
int shared_file_allocate(const char *name, uint64_t size, struct location *location);

/*
 * Contexts and completion events
 */

#define COMPLETION_VECTORS 8

struct engine_context;
struct engine_channel;

/*
 * Makes a doorbell page, for queues of @format. The daemon polls for their doorbells unless
 * @process runs the engine itself, by calls or from the preload's trap.
 */
int engine_context_create(uint32_t process, enum queue_format format,
			  struct engine_context **context);
void engine_context_destroy(struct engine_context *context);

/* Map one page of it from offset 0. It stays the context's. */
int engine_context_doorbell_fd(const struct engine_context *context);

/* For a store to the page that the daemon hears of. False if it names no queue of the context. */
bool engine_context_ring(struct engine_context *context, uint32_t offset, uint64_t value);

/* From now on its doorbells are polled, if they can be: a stream gains what latency loses. */
void engine_context_poll(struct engine_context *context);

/*
 * A completion channel is a pipe, and *@fd is its read end, for the caller to
 * hand over and close. The engine frees the channel once that is closed and no
 * CQ uses it.
 */
int engine_channel_create(struct engine_context *context, int *fd);

/* The channel that a program's descriptor belongs to, if @context made it; or NULL. */
struct engine_channel *engine_channel_find(const struct engine_context *context, dev_t device,
					   ino_t inode);

/* Embed it in the object that stands for a queue. Events come from engine_serve(). */
struct queue_owner {
	void (*event)(struct queue_owner *owner, enum queue_event event);
	/* If a CQ's owner has this, it gets the completion events, in the place of a channel. */
	void (*notify)(struct queue_owner *owner);
};

/*
 * Queues
 */

/*
 * The numbers that a NIC's formats can hold. All zero: QP numbers of 24 bits, and keys of 32.
 * They are unique in the whole fabric too, since its devices can share an address.
 */
struct numbering {
	uint8_t qpn_bits, key_bits;
	uint8_t qpn_alignment;
	/* If not 0, the provider tells a context's QPs apart by their numbers modulo this. */
	uint32_t qp_table_size;
};

struct cq_description {
	struct engine_context *context;
	struct queue_owner *owner;
	struct engine_channel *channel;
	uint32_t vector;
	uint64_t user_handle;
	struct ring ring;
	uint32_t capacity;
	bool timestamps, ignores_overrun;
	bool calls_progress; /* its polls run the engine, so that SENDs can be deferred to them */
};

int engine_cq_create(const struct cq_description *description, struct cq **cq);

/* Under the CQ's lock, @move takes the unpolled CQEs to @ring as the format wants, or fails. */
int engine_cq_resize(struct cq *cq, const struct ring *ring, uint32_t capacity,
		     int (*move)(struct cq *cq, const struct ring *ring, uint32_t unpolled));
int engine_cq_moderate(struct cq *cq, uint16_t count, uint16_t period_us);

#define FILL_UNKNOWN UINT32_MAX

/* How many CQEs wait to be polled, unless the NIC cannot know. */
uint32_t engine_cq_fill(const struct cq *cq);

/* Whether its channel holds an event, which is taken to be its own unless the NIC can tell. */
bool engine_cq_has_unread_event(const struct cq *cq);

/* Breaks the CQ, and so its QPs and WQs, as an overrun does. */
int engine_cq_fail(struct cq *cq);

/* Drops its unread completion events, and says how many the program has read. */
int engine_cq_destroy(struct cq *cq, uint32_t *events_reported);

/* An SRQ or a WQ. Its number and its doorbell are both rq_index(). */
struct rq_description {
	struct engine_context *context;
	struct queue_owner *owner;
	enum rq_kind kind;
	uint8_t port; /* where its drops are counted */
	uint32_t pd; /* like an XRC domain: any non-zero number that is unique in the fabric */
	uint32_t xrcd;
	struct cq *cq;
	struct ring ring;
	struct ring tag_ops; /* no entries: it matches no tags */
};

int engine_rq_create(const struct rq_description *description, struct rq **rq);
int engine_srq_set_limit(struct rq *rq, uint32_t limit);

/* How many WQEs are posted and not yet taken. */
uint32_t engine_rq_fill(const struct rq *rq);
int engine_srq_resize(struct rq *rq, const struct ring *ring);
int engine_wq_set_state(struct rq *rq, enum rq_state state);

/* Raises SRQ_ERROR and fails its QPs, or raises WQ_FATAL and flushes. */
int engine_rq_fail(struct rq *rq);
int engine_rq_destroy(struct rq *rq);

struct qp_description {
	struct engine_context *context; /* NULL for an XRC target, which may outlive its own */
	struct queue_owner *owner;
	enum qp_type type;
	uint32_t process;
	uint8_t port;
	uint32_t pd, xrcd;
	struct cq *send_cq, *receive_cq;
	struct rq *srq; /* one that matches tags takes over the send queue, and both CQs' work */
	bool signals_all, blocks_loopback;
	uint8_t room_in_cqe; /* see struct qp. At most MAX_PAYLOAD_IN_CQE */
	bool starts_in_rts; /* for a raw packet QP that has no states */
	struct numbering numbering;
	struct ring send, receive; /* no entries: it has no such queue of its own */
	struct ring reads; /* see qp.read_ring */
	uint64_t access_key; /* of a DCT */
};

/* Its number is qp_number() and its doorbell qp_index(). */
int engine_qp_create(const struct qp_description *description, struct qp **qp);

struct qp_change {
	enum qp_state from, to;
	struct qp_settings settings; /* all of them: start from a copy of the QP's */
	bool sets_path, sets_send_psn, sets_receive_psn;
	uint32_t send_psn, receive_psn;
};

/* ENGINE_BUSY too if an engine has failed the QP since it was in `from`: check it anew. */
int engine_qp_modify(struct qp *qp, const struct qp_change *change);

/* Moves the QP to ERROR with EVENT_QP_FATAL, as the device would by itself. */
void engine_qp_fail(struct qp *qp, const char *reason);

/* How many send WQEs are posted and not yet complete. */
uint32_t engine_sq_fill(const struct qp *qp);

/* Exchanges two WQEs of an SRD QP that are posted and not begun, under its requester lock. */
bool engine_sq_swap(struct qp *qp, uint32_t one, uint32_t other);
int engine_qp_destroy(struct qp *qp);

/* ENOMEM past FABRIC_GROUPS or GROUP_MEMBERS. Attaching twice is attaching once. */
int engine_group_attach(const uint8_t gid[16], const struct qp *qp);
int engine_group_detach(const uint8_t gid[16], const struct qp *qp);

/* Told when a group gains its first member or loses its last. */
void engine_set_group_listener(void (*listener)(const uint8_t gid[16], bool joined));

struct port_traffic {
	struct traffic sent, received;
	uint64_t bytes_from_other_nodes; /* RDMA payload alone */
};

/* The totals of every port, by its index, which last until the next call. Visits every queue. */
const struct port_traffic *engine_traffic(void);

/* For a port that has no queues left, and whose index is to serve another. */
void engine_forget_counts(uint32_t port);

/* Call when some port's `cut_from` has changed. */
void engine_follow_partitions(void);

/*
 * Keys
 */

struct mr_description {
	enum key_kind kind; /* KEY_MR or KEY_NULL_MR */
	uint32_t pd;
	uint32_t access;
	uint64_t iova, length; /* implicit ODP: 0 and UINT64_MAX, at address 0 */
	struct location memory;
	struct numbering numbering;
};

/* The lkey and the rkey are the same. */
int engine_mr_create(const struct mr_description *description, uint32_t *key);

/* Each unpublishes the key at its first call, and is ENGINE_BUSY while an engine may use it. */
int engine_mr_change(uint32_t key, const struct mr_description *description, bool keeps_pages);
int engine_mr_destroy(uint32_t key);

/* Gives up on a change that was ENGINE_BUSY. */
void engine_mr_restore(uint32_t key);

/* Whether some window is bound to the MR. */
bool engine_mr_has_mws(uint32_t key);

int engine_mw_create(enum key_kind kind, uint32_t pd, uint32_t *key);
int engine_mw_destroy(uint32_t key);

/*
 * Address handles, for formats that name them by number (state/ah.h)
 */

/* Takes a reference on the entry that @pd has for @gid, making one if it has none. */
int engine_ah_get(uint32_t pd, const uint8_t gid[16], struct ah **ah);
void engine_ah_put(struct ah *ah);

/*
 * For tables of other parts that engines read with no lock: unpublish an entry,
 * take a ticket, and reuse the entry once the ticket has passed. It has when
 * every thread that was inside the engine has left.
 */
uint64_t engine_grace_ticket(void);
bool engine_grace_passed(uint64_t ticket);

#endif
