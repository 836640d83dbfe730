// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The receive side: WQs, indirection tables, and the RSS QP that brings them to life. */
#include <string.h>

#include "providers/mana/mana.h"

struct mana_table {
	struct ibv_rwq_ind_table ibv_table;
	uint32_t size;
	struct ibv_wq *wqs[MANA_TABLE_ENTRIES];
};

static int post_receives(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct mana_queue *queue = &to_mana_wq(wq)->queue;
	struct mana_batch batch = mana_queue_begin(queue);
	int error = 0;

	for (; wr && !error; wr = wr->next) {
		error = mana_queue_write(queue, &batch, NULL, wr->sg_list, wr->num_sge,
					 (struct shadow_entry){ wr->wr_id, .opcode = IBV_WC_RECV });
		if (error)
			*bad_wr = wr;
	}
	mana_queue_publish(queue, &batch);
	return error;
}

static int set_up_wq(struct mana_wq *wq, struct ibv_context *context, struct ibv_wq_init_attr *attr)
{
	struct {
		struct ibv_create_wq core;
		struct mana_ib_create_wq driver;
	} cmd = {};
	struct ib_uverbs_ex_create_wq_resp resp = {};
	int error;

	if (!attr->pd || !attr->cq)
		return refuse(EINVAL, "a WQ needs a protection domain and a CQ");
	error = mana_queue_init(&wq->queue, context, GDMA_RECEIVE_QUEUE, attr->max_wr,
				attr->max_sge);
	if (error)
		return error;
	cmd.driver.wq_buf_addr = (uintptr_t)wq->queue.ring.memory.address;
	cmd.driver.wq_buf_size = wq->queue.ring.size;
	return ibv_cmd_create_wq(context, attr, &wq->ibv_wq, &cmd.core, sizeof(cmd), &resp,
				 sizeof(resp));
}

static void free_wq(struct mana_wq *wq)
{
	mana_queue_destroy(&wq->queue);
	free(wq);
}

static struct ibv_wq *mana_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr)
{
	struct mana_wq *wq = calloc(1, sizeof(*wq));
	int error;

	if (!wq)
		return NULL;
	error = set_up_wq(wq, context, attr);
	if (error) {
		free_wq(wq);
		return verbs_fail(error);
	}
	wq->queue.number = wq->ibv_wq.wq_num;
	wq->ibv_wq.post_recv = post_receives;
	return &wq->ibv_wq;
}

/* The kernel has no such command. Asking for what is so already lets portable programs run. */
static int mana_modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr)
{
	if ((attr->attr_mask & ~IBV_WQ_ATTR_CURR_STATE) != IBV_WQ_ATTR_STATE ||
	    attr->wq_state != IBV_WQS_RDY)
		return refuse(EOPNOTSUPP, "a MANA WQ is always ready, and cannot be changed");
	if (attr->attr_mask & IBV_WQ_ATTR_CURR_STATE && attr->curr_wq_state != wq->state)
		return refuse(EINVAL, "WQ %u is in state %u, not %u", wq->wq_num, wq->state,
			      attr->curr_wq_state);
	wq->state = IBV_WQS_RDY;
	return 0;
}

static int mana_destroy_wq(struct ibv_wq *ibv_wq)
{
	struct mana_wq *wq = to_mana_wq(ibv_wq);
	int error = verbs_destroyed(ibv_cmd_destroy_wq(ibv_wq));

	if (error)
		return error;
	mana_cq_stop(to_mana_cq(ibv_wq->cq), &wq->queue);
	free_wq(wq);
	return 0;
}

static struct ibv_rwq_ind_table *mana_create_table(struct ibv_context *context,
						   struct ibv_rwq_ind_table_init_attr *attr)
{
	struct ibv_rwq_ind_table *made;
	struct mana_table *table;

	if (attr->log_ind_tbl_size > (uint32_t)__builtin_ctz(MANA_TABLE_ENTRIES))
		return verbs_fail(refuse(EINVAL, "a table of 2^%u entries, where MANA has %d",
					 attr->log_ind_tbl_size, MANA_TABLE_ENTRIES));
	made = basic_create_table(context, attr, sizeof(*table));
	if (!made)
		return NULL;
	table = container_of(made, struct mana_table, ibv_table);
	table->size = 1U << attr->log_ind_tbl_size;
	for (uint32_t i = 0; i < table->size; i++)
		table->wqs[i] = attr->ind_tbl[i];
	return made;
}

int mana_create_rss_qp(struct mana_qp *qp, struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_rx_hash_conf *hash = &attr->rx_hash_conf;
	struct {
		struct ibv_create_qp_ex core;
		struct mana_ib_create_qp_rss driver;
	} cmd = { .driver = { .rx_hash_fields_mask = hash->rx_hash_fields_mask,
			      .rx_hash_function = hash->rx_hash_function,
			      .rx_hash_key_len = MANA_HASH_KEY_SIZE,
			      .port = qp->port } };
	VERBS_RESPONSE(ib_uverbs_ex_create_qp_resp, struct mana_ib_create_qp_rss_resp) resp = {};
	const struct mana_table *table;
	int error;

	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_RX_HASH) || !attr->rwq_ind_tbl ||
	    attr->cap.max_send_wr || hash->rx_hash_key_len != MANA_HASH_KEY_SIZE)
		return refuse(EINVAL, "an RSS QP has a table, a key of %d bytes and no send queue",
			      MANA_HASH_KEY_SIZE);
	memcpy(cmd.driver.rx_hash_key, hash->rx_hash_key, MANA_HASH_KEY_SIZE);
	error = verbs_cmd_create_qp(attr->pd->context, &qp->verbs, attr, &cmd.core, sizeof(cmd),
				    &resp, sizeof(resp));
	if (error)
		return error;

	table = container_of(attr->rwq_ind_tbl, struct mana_table, ibv_table);
	for (uint32_t i = 0; i < table->size; i++)
		mana_queue_start(&to_mana_wq(table->wqs[i])->queue, resp.driver.entries[i].wqid,
				 table->wqs[i]->cq, resp.driver.entries[i].cqid);
	return 0;
}

const struct verbs_context_ops mana_wq_ops = {
	.create_rwq_ind_table = mana_create_table,
	.create_wq = mana_create_wq,
	.destroy_rwq_ind_table = basic_destroy_table,
	.destroy_wq = mana_destroy_wq,
	.modify_wq = mana_modify_wq,
};
