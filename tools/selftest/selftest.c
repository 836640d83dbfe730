/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The transfer that `nonic doctor` runs: two processes connect RC queue pairs through the
 * system's libibverbs, and check what a WRITE, a SEND and a READ have moved. It is a program
 * of its own so that the nonic command starts even where libibverbs is missing.
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PART_SIZE 65536
#define PATIENCE_S 20
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

/* Each side fills its SOURCE, and the peer's ends up in each of the other parts. */
enum part {
	SOURCE,
	WRITTEN,
	RECEIVED,
	READ,
	PARTS,
};

struct address {
	union ibv_gid gid;
	uint64_t memory;
	uint32_t qpn, key;
};

struct side {
	int socket;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	struct address own, peer;
};

static unsigned char memory[PARTS][PART_SIZE];

static void require(bool holds, const char *what, int error)
{
	if (holds)
		return;
	fprintf(stderr, "%s%s%s\n", what, error ? ": " : "", error ? strerror(error) : "");
	exit(EXIT_FAILURE);
}

static void *made(void *object, const char *verb)
{
	require(object, verb, errno);
	return object;
}

static void done(int error, const char *verb)
{
	require(!error, verb, abs(error));
}

static void create_qp(struct side *side)
{
	struct ibv_device **devices = made(ibv_get_device_list(NULL), "ibv_get_device_list");
	struct ibv_qp_init_attr init = { .cap = { 4, 1, 1, 1 }, .qp_type = IBV_QPT_RC };
	struct ibv_context *context;
	struct ibv_pd *pd;

	require(devices[0], "libibverbs finds no device", 0);
	context = made(ibv_open_device(devices[0]), "ibv_open_device");
	ibv_free_device_list(devices);
	pd = made(ibv_alloc_pd(context), "ibv_alloc_pd");
	side->mr = made(ibv_reg_mr(pd, memory, sizeof(memory), ACCESS), "ibv_reg_mr");
	init.send_cq = made(ibv_create_cq(context, 8, NULL, NULL, 0), "ibv_create_cq");
	init.recv_cq = init.send_cq;
	init.sq_sig_all = 1;
	side->qp = made(ibv_create_qp(pd, &init), "ibv_create_qp");
	side->own = (struct address){ .memory = (uintptr_t)memory,
				      .qpn = side->qp->qp_num,
				      .key = side->mr->rkey };
	done(ibv_query_gid(context, 1, 0, &side->own.gid), "ibv_query_gid");
}

/* Also makes each side wait for the other. */
static void exchange_addresses(struct side *side)
{
	require(send(side->socket, &side->own, sizeof(side->own), MSG_NOSIGNAL) > 0 &&
			recv(side->socket, &side->peer, sizeof(side->peer), 0) > 0,
		"the other process has gone", 0);
}

static void connect_qp(struct side *side)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = ACCESS,
		.ah_attr = { .grh = { side->peer.gid, .hop_limit = 1 },
			     .is_global = 1,
			     .port_num = 1 },
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = side->peer.qpn,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		done(ibv_modify_qp(side->qp, &attr, IBV_QP_STATE | masks[attr.qp_state]),
		     "ibv_modify_qp");
}

static struct ibv_sge sge_of(const struct side *side, enum part part)
{
	return (struct ibv_sge){ (uintptr_t)memory[part], PART_SIZE, side->mr->lkey };
}

static void post(struct side *side, enum ibv_wr_opcode opcode, enum part local, enum part remote)
{
	struct ibv_sge sge = sge_of(side, local);
	struct ibv_send_wr *bad, request = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.wr.rdma = { side->peer.memory + (uint64_t)remote * PART_SIZE, side->peer.key },
	};

	done(ibv_post_send(side->qp, &request, &bad), "ibv_post_send");
}

static void await_completions(struct side *side, int count)
{
	while (count) {
		struct ibv_wc completion;
		int polled = ibv_poll_cq(side->qp->send_cq, 1, &completion);

		require(polled >= 0, "ibv_poll_cq fails", 0);
		if (polled)
			require(!completion.status, ibv_wc_status_str(completion.status), 0);
		else
			usleep(100);
		count -= polled;
	}
}

static unsigned char pattern(size_t offset, bool child)
{
	return (unsigned char)(offset % 251 + 1 + child);
}

static void run_side(int socket, bool child)
{
	struct side side = { .socket = socket };
	struct ibv_recv_wr receive, *bad;
	struct ibv_sge sge;

	alarm(PATIENCE_S);
	for (size_t i = 0; i < PART_SIZE; i++)
		memory[SOURCE][i] = pattern(i, child);
	create_qp(&side);
	exchange_addresses(&side);
	connect_qp(&side);
	sge = sge_of(&side, RECEIVED);
	receive = (struct ibv_recv_wr){ .sg_list = &sge, .num_sge = 1 };
	done(ibv_post_recv(side.qp, &receive, &bad), "ibv_post_recv");
	exchange_addresses(&side);

	post(&side, IBV_WR_RDMA_WRITE, SOURCE, WRITTEN);
	post(&side, IBV_WR_SEND, SOURCE, RECEIVED);
	post(&side, IBV_WR_RDMA_READ, READ, SOURCE);
	await_completions(&side, 4);
	exchange_addresses(&side);
	for (enum part part = WRITTEN; part < PARTS; part++)
		for (size_t i = 0; i < PART_SIZE; i++)
			require(memory[part][i] == pattern(i, !child), "the data arrived damaged",
				0);
}

int main(void)
{
	int sockets[2], status;
	pid_t child;

	done(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) ? errno : 0, "socketpair");
	child = fork();
	require(child >= 0, "fork", errno);
	close(sockets[child ? 1 : 0]);
	run_side(sockets[child ? 0 : 1], !child);
	return child && (waitpid(child, &status, 0) < 0 || status) ? EXIT_FAILURE : EXIT_SUCCESS;
}
