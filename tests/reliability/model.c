// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "tests/reliability/model.h"

/* The rules that a request can break. */
enum fault {
	BAD_LOCAL_BUFFER = 1 << 0,
	NOT_ENABLED = 1 << 1,
	MISALIGNED = 1 << 2,
	BAD_REMOTE_RANGE = 1 << 3,
	NO_RECEIVE = 1 << 4,
	RECEIVE_TOO_SHORT = 1 << 5,
	BAD_RECEIVE_BUFFER = 1 << 6,
};

uint32_t buffer_length(const struct buffer *buffer)
{
	uint32_t length = 0;

	for (int i = 0; i < buffer->count; i++)
		length += buffer->pieces[i].length;
	return length;
}

static bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

bool takes_receive(enum ibv_wr_opcode opcode)
{
	return is_send(opcode) || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

bool fetches(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

struct receive_queue *receives_of(struct host *host, int connection)
{
	struct endpoint *endpoint = &host->endpoints[connection];

	return endpoint->uses_srq ? &host->srq : &endpoint->own;
}

static bool allows(const struct host *host, uint32_t key, bool remote, struct span span,
		   unsigned int access)
{
	if (!span.length)
		return true;
	for (const struct region *region = host->regions; region < host->regions + REGIONS;
	     region++)
		if (region->live && key == (remote ? region->rkey : region->lkey))
			return !region->other_domain && (region->access & access) == access &&
			       span.start >= region->span.start &&
			       span.start + span.length <= region->span.start + region->span.length;
	return false;
}

static bool allows_buffer(const struct host *host, const struct buffer *buffer, unsigned int access)
{
	for (int i = 0; i < buffer->count; i++)
		if (!allows(host, buffer->key, false, buffer->pieces[i], access))
			return false;
	return true;
}

static unsigned int remote_right(enum ibv_wr_opcode opcode)
{
	if (is_atomic(opcode))
		return IBV_ACCESS_REMOTE_ATOMIC;
	return opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
}

static uint32_t header_length(const struct model *model, int connection)
{
	return model->types[connection] == IBV_QPT_UD ? GRH_SIZE : 0;
}

static unsigned int faults_of(struct model *model, int side, int connection,
			      const struct operation *operation)
{
	struct host *target = &model->hosts[!side];
	const struct receive_queue *receives = receives_of(target, connection);
	const struct buffer *landing = &receives->entries[0].buffer;
	struct span range = { operation->remote, buffer_length(&operation->local) };
	enum ibv_wr_opcode opcode = operation->opcode;
	unsigned int faults = 0;

	if (!operation->is_inline && !allows_buffer(&model->hosts[side], &operation->local,
						    fetches(opcode) ? IBV_ACCESS_LOCAL_WRITE : 0))
		faults |= BAD_LOCAL_BUFFER;
	if (takes_receive(opcode) && !receives->count)
		faults |= NO_RECEIVE;
	if (!is_send(opcode)) {
		if (!(target->endpoints[connection].access & remote_right(opcode)))
			faults |= NOT_ENABLED;
		if (is_atomic(opcode) && range.start % 8)
			faults |= MISALIGNED;
		if (!allows(target, operation->rkey, true, range, remote_right(opcode)))
			faults |= BAD_REMOTE_RANGE;
	} else if (receives->count) {
		if (header_length(model, connection) + range.length > buffer_length(landing))
			faults |= RECEIVE_TOO_SHORT;
		if (!allows_buffer(target, landing, IBV_ACCESS_LOCAL_WRITE))
			faults |= BAD_RECEIVE_BUFFER;
	}
	return faults;
}

bool model_is_ambiguous(struct model *model, int side, int connection,
			const struct operation *operation)
{
	unsigned int faults = faults_of(model, side, connection, operation);

	if (!faults)
		return false;
	/* An unreliable transport gives no sign of when a message has been dropped. */
	if (!is_power_of_two(faults) || model->types[connection] != IBV_QPT_RC)
		return true;
	/* The target may have run these before their result finds nowhere to go. */
	if (faults == BAD_LOCAL_BUFFER)
		return is_atomic(operation->opcode);
	if (faults == BAD_RECEIVE_BUFFER)
		return !buffer_length(&operation->local);
	/* These may or may not use up a receive, or write before they find none. */
	return operation->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static void gather(const struct host *host, const struct buffer *buffer, uint8_t *data)
{
	for (int i = 0; i < buffer->count; data += buffer->pieces[i++].length)
		memcpy(data, host->memory + buffer->pieces[i].start, buffer->pieces[i].length);
}

static void scatter(struct host *host, const struct buffer *buffer, const void *data, uint32_t left)
{
	const uint8_t *next = data;

	for (int i = 0; i < buffer->count; i++) {
		uint32_t length = MIN_OF(left, buffer->pieces[i].length);

		memcpy(host->memory + buffer->pieces[i].start, next, length);
		next += length;
		left -= length;
	}
}

static struct buffer first_bytes(struct buffer buffer, uint32_t length)
{
	for (int i = 0; i < buffer.count; length -= buffer.pieces[i++].length)
		buffer.pieces[i].length = MIN_OF(buffer.pieces[i].length, length);
	return buffer;
}

/* Takes the oldest receive, and returns its completion for the caller to fill in. */
static struct completion *complete_receive(struct host *host, int connection,
					   enum ibv_wc_status status, struct buffer *landing)
{
	struct completion_queue *cq = &host->cqs[host->endpoints[connection].cq];
	struct receive_queue *receives = receives_of(host, connection);
	struct completion *completion = &cq->entries[cq->count++];

	*completion = (struct completion){ receives->entries[0].id, connection, status };
	*landing = receives->entries[0].buffer;
	memmove(receives->entries, receives->entries + 1,
		--receives->count * sizeof(struct receive));
	receives->unpolled++;
	return completion;
}

void model_fail(struct host *host, int connection)
{
	struct endpoint *endpoint = &host->endpoints[connection];
	struct buffer unused;

	endpoint->failed = true;
	while (endpoint->own.count)
		complete_receive(host, connection, IBV_WC_WR_FLUSH_ERR, &unused);
}

static enum ibv_wc_status refuse(struct host *target, int connection, enum fault fault)
{
	struct completion *completion;
	struct buffer landing;

	switch (fault) {
	case BAD_LOCAL_BUFFER:
		return IBV_WC_LOC_PROT_ERR;
	case NO_RECEIVE:
		return IBV_WC_RNR_RETRY_EXC_ERR;
	case RECEIVE_TOO_SHORT:
		completion = complete_receive(target, connection, IBV_WC_LOC_LEN_ERR, &landing);
		completion->undefined = landing;
		break;
	case BAD_RECEIVE_BUFFER:
		complete_receive(target, connection, IBV_WC_LOC_PROT_ERR, &landing);
		break;
	default:
		break;
	}
	model_fail(target, connection);
	if (fault == BAD_RECEIVE_BUFFER)
		return IBV_WC_REM_OP_ERR;
	return fault == BAD_REMOTE_RANGE ? IBV_WC_REM_ACCESS_ERR : IBV_WC_REM_INV_REQ_ERR;
}

static void fetch(struct host *requester, struct host *target, const struct operation *operation)
{
	uint8_t *remote = target->memory + operation->remote;
	uint64_t word;

	scatter(requester, &operation->local, remote, buffer_length(&operation->local));
	if (!is_atomic(operation->opcode))
		return;
	memcpy(&word, remote, sizeof(word));
	if (operation->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		word += operation->compare_add;
	else if (word == operation->compare_add)
		word = operation->swap;
	memcpy(remote, &word, sizeof(word));
}

static void deliver(struct model *model, int side, int connection,
		    const struct operation *operation)
{
	uint32_t header = header_length(model, connection);
	uint32_t length = buffer_length(&operation->local);
	struct host *target = &model->hosts[!side];
	struct completion *completion;
	uint8_t data[ARENA_SIZE];
	struct buffer landing;

	memset(data, 0, header);
	if (operation->is_inline)
		memcpy(data + header, operation->inline_data, length);
	else
		gather(&model->hosts[side], &operation->local, data + header);
	if (!is_send(operation->opcode))
		memcpy(target->memory + operation->remote, data, length);
	if (!takes_receive(operation->opcode))
		return;

	completion = complete_receive(target, connection, IBV_WC_SUCCESS, &landing);
	completion->opcode = is_send(operation->opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM;
	completion->length = header + length;
	completion->has_immediate = operation->opcode != IBV_WR_SEND;
	completion->immediate = operation->immediate;
	completion->undefined = first_bytes(landing, header);
	if (is_send(operation->opcode))
		scatter(target, &landing, data, header + length);
}

enum ibv_wc_status model_run(struct model *model, int side, int connection,
			     const struct operation *operation)
{
	struct host *requester = &model->hosts[side], *target = &model->hosts[!side];
	unsigned int fault = faults_of(model, side, connection, operation);

	if (requester->endpoints[connection].failed)
		return IBV_WC_WR_FLUSH_ERR;
	if (fault) {
		model_fail(requester, connection);
		return refuse(target, connection, fault);
	}
	if (fetches(operation->opcode))
		fetch(requester, target, operation);
	else
		deliver(model, side, connection, operation);
	return IBV_WC_SUCCESS;
}

static struct completion remove_completion(struct host *host, struct completion_queue *cq, int at)
{
	struct completion completion = cq->entries[at];

	memmove(cq->entries + at, cq->entries + at + 1, (--cq->count - at) * sizeof(completion));
	receives_of(host, completion.connection)->unpolled--;
	return completion;
}

struct completion model_poll(struct host *host, int cq)
{
	return remove_completion(host, &host->cqs[cq], 0);
}

void model_forget(struct host *host, int connection)
{
	struct endpoint *endpoint = &host->endpoints[connection];
	struct completion_queue *cq = &host->cqs[endpoint->cq];

	for (int at = cq->count; at--;)
		if (cq->entries[at].connection == connection)
			remove_completion(host, cq, at);
	endpoint->own.count = 0;
	endpoint->failed = false;
}
