/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the InfiniBand specification says that two hosts do, one request at a
 * time. It shares no code with the device, and calls no verbs. Places in memory
 * are offsets into a host's arena.
 */
#ifndef NONIC_TESTS_MODEL_H
#define NONIC_TESTS_MODEL_H

#include "tests/behaviour/fixture/fixture.h"

#define ARENA_SIZE 65536
#define REGIONS 6
#define CONNECTIONS 6
#define RECEIVE_CQS 2
#define RECEIVE_DEPTH 32
#define MAX_PIECES 3
#define MAX_INLINE 96
#define MAX_UNPOLLED 512

struct span {
	uint32_t start, length;
};

struct buffer {
	uint32_t key;
	int count;
	struct span pieces[MAX_PIECES];
};

struct region {
	bool live, other_domain;
	bool is_window; /* of type 1, over region 0, whose lkey it borrows */
	uint32_t lkey, rkey;
	struct span span;
	unsigned int access;
};

struct receive {
	uint64_t id;
	struct buffer buffer;
};

struct receive_queue {
	struct receive entries[RECEIVE_DEPTH];
	int count;
	int unpolled; /* taken, but still counting against the depth */
};

struct completion {
	uint64_t id;
	int connection;
	enum ibv_wc_status status;
	enum ibv_wc_opcode opcode;
	uint32_t length;
	bool has_immediate;
	uint32_t immediate;
	struct buffer undefined; /* bytes that the specification leaves open */
};

struct completion_queue {
	struct completion entries[MAX_UNPOLLED];
	int count;
};

struct endpoint {
	bool uses_srq, failed;
	int cq;
	unsigned int access;
	struct receive_queue own;
};

struct host {
	uint8_t memory[ARENA_SIZE];
	struct region regions[REGIONS];
	struct endpoint endpoints[CONNECTIONS];
	struct receive_queue srq;
	struct completion_queue cqs[RECEIVE_CQS];
};

struct model {
	struct host hosts[2];
	enum ibv_qp_type types[CONNECTIONS];
};

struct operation {
	uint64_t id;
	enum ibv_wr_opcode opcode;
	bool signalled, fenced, is_inline;
	uint8_t inline_data[MAX_INLINE];
	struct buffer local;
	uint32_t remote, rkey, immediate;
	uint64_t compare_add, swap;
};

uint32_t buffer_length(const struct buffer *buffer);
bool takes_receive(enum ibv_wr_opcode opcode);
bool fetches(enum ibv_wr_opcode opcode);
struct receive_queue *receives_of(struct host *host, int connection);

/* Whether the specification lets a device choose among several outcomes. */
bool model_is_ambiguous(struct model *model, int side, int connection,
			const struct operation *operation);
/* Returns the status of the requester's completion. */
enum ibv_wc_status model_run(struct model *model, int side, int connection,
			     const struct operation *operation);
void model_fail(struct host *host, int connection);
/* Reset or destroy. */
void model_forget(struct host *host, int connection);
struct completion model_poll(struct host *host, int cq);

#endif
