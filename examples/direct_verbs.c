// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sends a message from a QP to itself. It writes both WQEs and reads both CQEs
 * without libibverbs, which only sets things up.
 *
 *	cc direct_verbs.c $(pkg-config --cflags --libs libnonic)
 *	nonic run -- ./a.out
 */
#include <err.h>
#include <errno.h>
#include <infiniband/nonicdv.h>
#include <stdio.h>
#include <string.h>

static void check(int error, const char *what)
{
	errno = error;
	if (error)
		err(1, "%s", what);
}

static void *made(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

static struct ibv_context *open_nonic(void)
{
	struct ibv_device **devices = made(ibv_get_device_list(NULL), "listing devices");
	struct ibv_context *context;

	if (!devices[0] || !nonicdv_is_supported(devices[0]))
		errx(1, "no nonic device; start this with `nonic run`");
	context = made(ibv_open_device(devices[0]), "opening the device");
	ibv_free_device_list(devices);
	return context;
}

static void connect_to_itself(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 },
	};

	if (ibv_query_gid(qp->context, 1, 0, &attr.ah_attr.grh.dgid))
		err(1, "reading GID 0");
	check(ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
	      "INIT");
	attr.qp_state = IBV_QPS_RTR;
	check(ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN),
	      "RTR");
	attr.qp_state = IBV_QPS_RTS;
	check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN), "RTS");
}

static void post_receive(struct ibv_qp *qp, const struct ibv_mr *mr)
{
	struct nonicdv_queue queue;
	struct nonic_sge *wqe;

	check(nonicdv_get_receive_queue(qp, &queue, sizeof(queue)), "getting the receive queue");
	wqe = nonicdv_wqe(&queue, 0);
	*wqe = (struct nonic_sge){ (uintptr_t)mr->addr, (uint32_t)mr->length, mr->lkey };
	nonicdv_post_receives(&queue, 1);
}

static void post_send(struct ibv_qp *qp, const char *text, uint16_t length)
{
	struct nonicdv_queue queue;
	struct nonic_send_wqe *wqe;

	check(nonicdv_get_send_queue(qp, &queue, sizeof(queue)), "getting the send queue");
	wqe = nonicdv_wqe(&queue, 0);
	*wqe = (struct nonic_send_wqe){
		.opcode = NONIC_OP_SEND,
		.flags = NONIC_SEND_SIGNALED | NONIC_SEND_INLINE,
		.count = length,
	};
	memcpy(wqe->data, text, length);
	nonicdv_post_sends(&queue, 1);
}

int main(void)
{
	static const char message[] = "hello through the rings";
	static char buffer[64];
	struct ibv_context *context = open_nonic();
	struct ibv_pd *pd = made(ibv_alloc_pd(context), "PD");
	struct ibv_mr *mr =
		made(ibv_reg_mr(pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE), "MR");
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = 2 };
	struct nonicdv_cq ring;
	struct ibv_cq *cq = made(nonicdv_create_cq(context, &cq_attr, &ring, sizeof(ring)), "CQ");
	struct ibv_qp_init_attr qp_attr = {
		.qp_type = IBV_QPT_UC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_inline_data = sizeof(message) },
	};
	struct ibv_qp *qp = made(ibv_create_qp(pd, &qp_attr), "QP");

	connect_to_itself(qp);
	post_receive(qp, mr);
	post_send(qp, message, sizeof(message));

	for (uint32_t position = 0; position < 2; position++) {
		const struct nonic_cqe *cqe;

		while (!(cqe = nonicdv_cqe(&ring, position)))
			nonicdv_progress(cq);
		if (cqe->detail.status != NONIC_SUCCESS)
			errx(1, "%s", ibv_wc_status_str(cqe->detail.status));
		if (cqe->kind == NONIC_CQE_RECEIVE)
			printf("received %u bytes: %s\n", cqe->length, buffer);
		nonicdv_consume(&ring, position + 1);
	}

	check(ibv_destroy_qp(qp), "destroying the QP");
	check(ibv_destroy_cq(cq), "destroying the CQ");
	check(ibv_dereg_mr(mr), "deregistering the MR");
	check(ibv_dealloc_pd(pd), "freeing the PD");
	return ibv_close_device(context);
}
