// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A small RC program: the client sends a line, and the server sends it back in capitals.
 * Nothing in it knows of nonic, so it runs on any RDMA NIC too.
 *
 *	cc -o rc_echo rc_echo.c -lrdmacm -libverbs
 *	nonic run -- ./rc_echo &
 *	nonic run -- ./rc_echo 127.0.0.1 hello
 */
#include <ctype.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PORT "7471"
#define MESSAGE_SIZE 65536

struct connection {
	struct rdma_cm_id *id;
	char *buffer; /* one message to receive into, then one to send from */
	struct ibv_mr *mr;
};

static void check(int failed, const char *call)
{
	if (failed)
		err(1, "%s", call);
}

/* With no @host, a listener whose connections each get a QP like the client's. */
static struct rdma_cm_id *create_endpoint(const char *host)
{
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_addrinfo *address;
	struct rdma_cm_id *id;

	hints.ai_flags = host ? 0 : RAI_PASSIVE;
	if (rdma_getaddrinfo(host, PORT, &hints, &address))
		errx(1, "cannot look up %s", host ? host : "this host");
	check(rdma_create_ep(&id, address, NULL, &attr), "rdma_create_ep");
	rdma_freeaddrinfo(address);
	return id;
}

/* The receive goes in before the connection is made, so that the peer cannot be too quick. */
static void prepare(struct connection *c)
{
	c->buffer = malloc(2 * MESSAGE_SIZE);
	check(!c->buffer, "malloc");
	c->mr = rdma_reg_msgs(c->id, c->buffer, 2 * MESSAGE_SIZE);
	check(!c->mr, "rdma_reg_msgs");
	check(rdma_post_recv(c->id, NULL, c->buffer, MESSAGE_SIZE, c->mr), "rdma_post_recv");
}

static void check_completion(int count, const struct ibv_wc *wc, const char *what)
{
	check(count != 1, what);
	if (wc->status != IBV_WC_SUCCESS)
		errx(1, "%s: %s", what, ibv_wc_status_str(wc->status));
}

static void send_message(struct connection *c, const char *text, size_t length)
{
	char *message = memcpy(c->buffer + MESSAGE_SIZE, text, length);
	struct ibv_wc wc;

	check(rdma_post_send(c->id, NULL, message, length, c->mr, 0), "rdma_post_send");
	check_completion(rdma_get_send_comp(c->id, &wc), &wc, "send");
}

static size_t receive_message(struct connection *c)
{
	struct ibv_wc wc;

	check_completion(rdma_get_recv_comp(c->id, &wc), &wc, "receive");
	return wc.byte_len;
}

static void finish(struct connection *c)
{
	rdma_disconnect(c->id);
	rdma_dereg_mr(c->mr);
	rdma_destroy_ep(c->id);
	free(c->buffer);
}

static void run_server(void)
{
	struct rdma_cm_id *listener = create_endpoint(NULL);
	struct connection c;
	size_t length;

	check(rdma_listen(listener, 1), "rdma_listen");
	printf("listening on port %s\n", PORT);
	fflush(stdout);
	check(rdma_get_request(listener, &c.id), "rdma_get_request");
	prepare(&c);
	check(rdma_accept(c.id, NULL), "rdma_accept");

	length = receive_message(&c);
	for (size_t i = 0; i < length; i++)
		c.buffer[i] = (char)toupper((unsigned char)c.buffer[i]);
	send_message(&c, c.buffer, length);
	finish(&c);
	rdma_destroy_ep(listener);
}

static void run_client(const char *host, const char *text)
{
	struct connection c = { .id = create_endpoint(host) };
	size_t length;

	prepare(&c);
	check(rdma_connect(c.id, NULL), "rdma_connect");
	send_message(&c, text, strlen(text));
	length = receive_message(&c);
	printf("%.*s\n", (int)length, c.buffer);
	finish(&c);
}

int main(int argc, char **argv)
{
	if (argc == 1)
		run_server();
	else if (argc == 3 && strlen(argv[2]) <= MESSAGE_SIZE)
		run_client(argv[1], argv[2]);
	else
		errx(2, "usage: rc_echo [SERVER TEXT], with at most %d bytes of text",
		     MESSAGE_SIZE);
	return 0;
}
