// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "tests/ethernet/rig.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/clock.h"

struct rig rig;

static struct ibv_mr *allocate_region(struct ibv_pd *pd, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, calloc(1, size), size, IBV_ACCESS_LOCAL_WRITE);

	assert_non_null(mr);
	return mr;
}

static void free_region(struct ibv_mr *mr)
{
	void *memory = mr->addr;

	assert_int_equal(ibv_dereg_mr(mr), 0);
	free(memory);
}

static uint64_t patience(void)
{
	return now_ns() + RIG_PATIENCE_MS * NS_PER_MS;
}

struct ibv_qp *raw_qp_create(struct rig *owner, struct ibv_cq *cq, uint32_t create_flags)
{
	struct ibv_qp_init_attr_ex attributes = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = RIG_DEPTH,
			 .max_recv_wr = RIG_DEPTH,
			 .max_send_sge = 3,
			 .max_recv_sge = 3,
			 .max_inline_data = 128 },
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = owner->pd,
		.create_flags = create_flags,
		.max_tso_header = 96,
	};
	struct ibv_device_attr_ex device;
	struct ibv_qp *qp;

	assert_int_equal(ibv_query_device_ex(owner->context, NULL, &device), 0);
	if (device.tso_caps.max_tso)
		attributes.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
	qp = ibv_create_qp_ex(owner->context, &attributes);
	assert_non_null(qp);
	return qp;
}

/* Through RESET and each state up to @last. */
void raw_qp_move(struct ibv_qp *qp, enum ibv_qp_state last)
{
	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= last; state++) {
		struct ibv_qp_attr attributes = { .qp_state = state, .port_num = 1 };
		int mask = IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0);

		assert_int_equal(ibv_modify_qp(qp, &attributes, mask), 0);
	}
}

void rig_open(struct rig *opened, int device)
{
	int count = 0;
	struct ibv_device **devices = ibv_get_device_list(&count);

	assert_true(device < count);
	opened->context = ibv_open_device(devices[device]);
	ibv_free_device_list(devices);
	assert_non_null(opened->context);
	opened->pd = ibv_alloc_pd(opened->context);
	opened->send_cq = ibv_create_cq(opened->context, 2 * RIG_DEPTH, NULL, NULL, 0);
	assert_true(opened->pd && opened->send_cq);
	opened->send_mr = allocate_region(opened->pd, RIG_SEND_ROOM);
	opened->sender = raw_qp_create(opened, opened->send_cq, 0);
	raw_qp_move(opened->sender, IBV_QPS_RTS);
}

void rig_close(struct rig *opened)
{
	assert_int_equal(ibv_destroy_qp(opened->sender), 0);
	free_region(opened->send_mr);
	assert_int_equal(ibv_destroy_cq(opened->send_cq), 0);
	assert_int_equal(ibv_dealloc_pd(opened->pd), 0);
	assert_int_equal(ibv_close_device(opened->context), 0);
}

int rig_setup(void **state)
{
	rig_open(&rig, 0);
	return 0;
}

int rig_teardown(void **state)
{
	rig_close(&rig);
	return 0;
}

enum ibv_wc_status send_request(struct rig *from, struct ibv_send_wr *request)
{
	uint64_t deadline = patience();
	struct ibv_send_wr *bad;
	struct ibv_wc completion;
	int count;

	request->send_flags |= IBV_SEND_SIGNALED;
	assert_int_equal(ibv_post_send(from->sender, request, &bad), 0);
	while (!(count = ibv_poll_cq(from->send_cq, 1, &completion))) {
		assert_true(now_ns() < deadline);
		sched_yield();
	}
	assert_int_equal(count, 1);
	if (!completion.status && request->opcode == IBV_WR_TSO)
		assert_int_equal(completion.opcode, IBV_WC_TSO);
	return completion.status;
}

void send_packet(struct rig *from, const struct packet *packet, unsigned int send_flags)
{
	struct ibv_sge sge = { (uintptr_t)from->send_mr->addr, packet->length,
			       from->send_mr->lkey };
	struct ibv_send_wr request = {
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = send_flags
	};

	memcpy(from->send_mr->addr, packet->bytes, packet->length);
	assert_int_equal(send_request(from, &request), IBV_WC_SUCCESS);
}

void send_spec(const struct packet_spec *spec)
{
	struct packet packet;

	packet_build(&packet, spec);
	send_packet(&rig, &packet, 0);
}

static void receiver_open(struct receiver *receiver, struct rig *owner, int vector)
{
	struct ibv_cq_init_attr_ex attributes = {
		.cqe = 2 * RIG_DEPTH,
		.channel = ibv_create_comp_channel(owner->context),
		.comp_vector = vector,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_CVLAN |
			    IBV_WC_EX_WITH_FLOW_TAG,
	};

	*receiver = (struct receiver){
		.channel = attributes.channel,
		.cq = ibv_create_cq_ex(owner->context, &attributes),
		.mr = allocate_region(owner->pd, (size_t)RIG_DEPTH * PACKET_ROOM),
	};
	assert_true(receiver->channel && receiver->cq);
}

void receiver_open_qp(struct receiver *receiver, struct rig *owner, uint32_t create_flags)
{
	receiver_open(receiver, owner, 0);
	receiver->qp = raw_qp_create(owner, ibv_cq_ex_to_cq(receiver->cq), create_flags);
	raw_qp_move(receiver->qp, IBV_QPS_RTR);
	receiver_start(receiver);
}

void receiver_open_wq(struct receiver *receiver, int vector, uint32_t create_flags)
{
	struct ibv_wq_init_attr attributes = { .wq_context = receiver,
					       .wq_type = IBV_WQT_RQ,
					       .max_wr = RIG_DEPTH,
					       .max_sge = 3,
					       .pd = rig.pd,
					       .comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
					       .create_flags = create_flags };

	receiver_open(receiver, &rig, vector);
	attributes.cq = ibv_cq_ex_to_cq(receiver->cq);
	receiver->wq = ibv_create_wq(rig.context, &attributes);
	assert_non_null(receiver->wq);
}

void receiver_close(struct receiver *receiver)
{
	assert_int_equal(receiver->wq ? ibv_destroy_wq(receiver->wq) : ibv_destroy_qp(receiver->qp),
			 0);
	assert_int_equal(ibv_destroy_cq(ibv_cq_ex_to_cq(receiver->cq)), 0);
	assert_int_equal(ibv_destroy_comp_channel(receiver->channel), 0);
	free_region(receiver->mr);
}

int wq_move(struct ibv_wq *wq, enum ibv_wq_state state)
{
	return ibv_modify_wq(
		wq, &(struct ibv_wq_attr){ .attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state });
}

uint8_t *receiver_buffer(const struct receiver *receiver, uint64_t slot)
{
	return (uint8_t *)receiver->mr->addr + slot * PACKET_ROOM;
}

int receiver_post(struct receiver *receiver, uint64_t slot, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)receiver_buffer(receiver, slot), length,
			       receiver->mr->lkey };
	struct ibv_recv_wr request = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 }, *bad;

	if (receiver->wq)
		return ibv_post_wq_recv(receiver->wq, &request, &bad);
	return ibv_post_recv(receiver->qp, &request, &bad);
}

void receiver_start(struct receiver *receiver)
{
	if (receiver->wq)
		assert_int_equal(wq_move(receiver->wq, IBV_WQS_RDY), 0);
	for (uint64_t slot = 0; slot < RIG_DEPTH; slot++)
		assert_int_equal(receiver_post(receiver, slot, PACKET_ROOM), 0);
}

bool receiver_poll(struct receiver *receiver, struct arrival *arrival)
{
	struct ibv_cq_ex *cq = receiver->cq;
	int error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 });

	if (error == ENOENT)
		return false;
	assert_int_equal(error, 0);
	*arrival = (struct arrival){ .slot = cq->wr_id,
				     .status = cq->status,
				     .queue_number = ibv_wc_read_qp_num(cq) };
	if (!cq->status) {
		arrival->length = ibv_wc_read_byte_len(cq);
		arrival->flow_tag = ibv_wc_read_flow_tag(cq);
		arrival->flags = ibv_wc_read_wc_flags(cq);
		arrival->cvlan = ibv_wc_read_cvlan(cq);
	}
	ibv_end_poll(cq);
	return true;
}

struct arrival receiver_wait(struct receiver *receiver)
{
	uint64_t deadline = patience();
	struct arrival arrival;

	while (!receiver_poll(receiver, &arrival)) {
		assert_true(now_ns() < deadline);
		sched_yield();
	}
	return arrival;
}

struct arrival expect_packet(struct receiver *receiver, const struct packet *packet)
{
	struct arrival arrival = receiver_wait(receiver);

	assert_int_equal(arrival.status, IBV_WC_SUCCESS);
	assert_int_equal(arrival.length, packet->length);
	assert_memory_equal(receiver_buffer(receiver, arrival.slot), packet->bytes, packet->length);
	assert_int_equal(receiver_post(receiver, arrival.slot, PACKET_ROOM), 0);
	return arrival;
}

struct arrival expect_spec(struct receiver *receiver, const struct packet_spec *spec)
{
	struct packet packet;

	packet_build(&packet, spec);
	return expect_packet(receiver, &packet);
}

void expect_nothing(struct receiver *receiver)
{
	struct arrival arrival;

	assert_false(receiver_poll(receiver, &arrival));
}

struct ibv_qp_init_attr_ex hash_qp_attributes(struct ibv_rwq_ind_table *table, uint64_t fields)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = rig.pd,
		.rwq_ind_tbl = table,
		.rx_hash_conf = { .rx_hash_function = IBV_RX_HASH_FUNC_TOEPLITZ,
				  .rx_hash_key_len = sizeof(verification_key),
				  .rx_hash_key = (uint8_t *)verification_key,
				  .rx_hash_fields_mask = fields },
	};
}

void spreader_open(struct spreader *spreader, struct receiver *receivers, unsigned int count,
		   unsigned int log_size, uint64_t fields)
{
	struct ibv_wq *entries[1U << log_size];
	struct ibv_rwq_ind_table_init_attr table = { .log_ind_tbl_size = log_size,
						     .ind_tbl = entries };
	struct ibv_qp_init_attr_ex attributes;

	for (unsigned int i = 0; i < 1U << log_size; i++)
		entries[i] = receivers[i % count].wq;
	spreader->table = ibv_create_rwq_ind_table(rig.context, &table);
	assert_non_null(spreader->table);
	attributes = hash_qp_attributes(spreader->table, fields);
	spreader->qp = ibv_create_qp_ex(rig.context, &attributes);
	assert_non_null(spreader->qp);
	spreader->flow = take_all(spreader->qp);
}

void spreader_close(struct spreader *spreader)
{
	assert_int_equal(ibv_destroy_flow(spreader->flow), 0);
	assert_int_equal(ibv_destroy_qp(spreader->qp), 0);
	assert_int_equal(ibv_destroy_rwq_ind_table(spreader->table), 0);
}

struct rule rule_of(enum ibv_flow_attr_type type, uint16_t priority)
{
	return (struct rule){ .attr = { .type = type,
					.size = sizeof(struct ibv_flow_attr),
					.priority = priority,
					.port = 1 } };
}

void rule_add(struct rule *rule, enum ibv_flow_spec_type type, const void *spec, uint16_t size)
{
	uint8_t *end = (uint8_t *)rule + rule->attr.size;

	memcpy(end, spec, size);
	memcpy(end + offsetof(struct ibv_flow_spec, hdr.type), &type, sizeof(type));
	memcpy(end + offsetof(struct ibv_flow_spec, hdr.size), &size, sizeof(size));
	rule->attr.size += size;
	rule->attr.num_of_specs++;
}

struct ibv_flow *rule_apply(struct rule *rule, struct ibv_qp *qp)
{
	struct ibv_flow *flow = ibv_create_flow(qp, &rule->attr);

	assert_non_null(flow);
	return flow;
}

struct ibv_flow *take_all(struct ibv_qp *qp)
{
	struct rule rule = rule_of(IBV_FLOW_ATTR_ALL_DEFAULT, 0);

	return rule_apply(&rule, qp);
}

uint64_t port_counter(const char *path)
{
	char text[512];
	FILE *file;

	snprintf(text, sizeof(text), "%s/ports/1/%s", rig.context->device->ibdev_path, path);
	file = fopen(text, "re");
	assert_non_null(file);
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	return strtoull(text, NULL, 10);
}
