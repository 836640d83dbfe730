// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each process's descriptor for the fabric's socket. */
#include <sys/syscall.h>
#include <unistd.h>

#include "device/engine/attention.h"
#include "device/wire/state.h"

enum descriptor_state {
	ABSENT,
	BEING_FETCHED,
	PRESENT,
};

static struct udp_socket own_socket;
static _Atomic enum descriptor_state state;

void link_socket_set(int fd)
{
	own_socket = (struct udp_socket){ .fd = fd, .ifindex = shared_link()->ifindex };
	atomic_store_explicit(&state, PRESENT, memory_order_release);
}

static COLD bool fetch_socket(void)
{
	struct engine_grant grant;

	if (engine.host->fetch(ENGINE_LINK_SOCKET, 0, &grant))
		return false;
	own_socket = (struct udp_socket){ .fd = grant.fds[0], .ifindex = shared_link()->ifindex };
	if (!engine.host->keep(&own_socket.fd))
		return true;
	syscall(SYS_close, own_socket.fd);
	return false;
}

/* A thread that finds another one fetching does without, and the daemon steps in. */
const struct udp_socket *link_socket(void)
{
	enum descriptor_state found = atomic_load_explicit(&state, memory_order_acquire);

	if (likely(found == PRESENT))
		return &own_socket;
	if (engine.is_daemon || found != ABSENT ||
	    !atomic_compare_exchange_strong(&state, &found, BEING_FETCHED))
		return NULL;
	found = fetch_socket() ? PRESENT : ABSENT;
	atomic_store_explicit(&state, found, memory_order_release);
	return found == PRESENT ? &own_socket : NULL;
}

void link_explain_closed(const uint8_t *dgid)
{
	char address[INET6_ADDRSTRLEN];

	refusal_set("%s is not an address of this host; other hosts need --netdev",
		    address_text(dgid, address));
}
