// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The daemon's share of the wire: it receives and replies whenever no program does. */
#include <unistd.h>

#include "device/config/config.h"
#include "device/server/server.h"
#include "device/server/loop.h"
#include "device/core/core.h"
#include "device/datapath/wire/lease.h"
#include "device/datapath/wire/ack_transmit.h"
#include "device/datapath/wire/peer_window.h"
#include "device/debug/capture/emulated_link.h"
#include "device/core/wire_socket.h"

/*
 * The target of a WRITE or READ may poll now and then, and in between spin on its memory. So
 * once such a request has been left to the daemon, it competes with pollers for this long.
 */
#define COMPETING_NS (100 * NS_PER_MS)

/*
 * Each look at a poller's lease may take that poller's CPU. So the daemon looks less often as the
 * lease is kept: it sleeps for this share of the time so far, up to a limit.
 */
#define LEASE_AGE_PER_SLEEP 8
#define LONGEST_SLEEP_NS (8 * NS_PER_MS)

#define LOOK_AGAIN_NS (5 * NS_PER_MS)

static struct watch watch;
static bool watching;
static int socket_fd = -1;
static struct rx_batch batch;
static struct timer leftovers;
static uint64_t competing_until, resting_until, leased_since;

static bool has_one_sided_request(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct packet *packet = &batch.arrivals[i].packet;

		if (packet->kind > PACKET_SEND && !packet_is_response(packet))
			return true;
	}
	return false;
}

static void receive(uint64_t now)
{
	uint64_t lease = lease_take(now);
	size_t count;

	if (!lease) {
		resting_until = now + WIRE_RETRY_NS;
		return;
	}
	count = rx_batch_fill(&batch);
	if (atomic_load(&fabric->packets_only)) {
		emulated_link_receive(batch.arrivals, count);
	} else {
		rx_batch_deliver(&batch, count);
		if (has_one_sided_request(count))
			competing_until = now + COMPETING_NS;
	}
	if (backlog_has_packets())
		resting_until = now + WIRE_RETRY_NS;
	lease_put(lease, 0);
}

static void socket_ready(struct watch *ready, uint32_t events)
{
	receive(now_ns());
}

static void do_leftovers(struct timer *timer)
{
	uint64_t again;

	if (backlog_has_packets())
		receive(now_ns());
	again = acks_continue();
	if (again != NEVER)
		timer_arm(&leftovers, again);
}

/* Until when to leave the socket alone, or 0. */
static uint64_t left_to_others_until(uint64_t now)
{
	uint64_t lease = atomic_load(&shared_wire()->lease), sleep;

	if (now < resting_until)
		return resting_until;
	if (emulated_link_is_congested())
		return now + POLLER_GRACE_NS;
	if (now >= lease || now < competing_until) {
		leased_since = 0;
		return 0;
	}
	leased_since = leased_since ?: now;
	sleep = MIN_OF((now - leased_since) / LEASE_AGE_PER_SLEEP, LONGEST_SLEEP_NS);
	return sleep > POLLER_GRACE_NS ? now + sleep : MIN_OF(lease, now + POLLER_GRACE_NS);
}

/*
 * An epoll set is told of each packet that its socket sends or receives, even if it wants no
 * event. So the socket leaves the set while a poller has it. False if it could not come back.
 */
static bool set_watching(bool wanted)
{
	if (!wanted)
		watch_stop(&watch);
	watching = wanted && !watch_start(&watch, socket_fd, EPOLLIN, socket_ready);
	return watching == wanted;
}

static uint64_t choose_to_watch(uint64_t now)
{
	_Atomic bool *unaware = &shared_wire()->daemon_sleeps_on_socket;
	uint64_t until;

	/* A poller takes the lease and then reads this, so one of the two sees the other. */
	atomic_store(unaware, now >= competing_until && watching);
	until = left_to_others_until(now);
	if (watching != !until)
		return set_watching(!until) ? SPIN : now + POLLER_GRACE_NS;
	if (!until && now < competing_until)
		return now + POLLER_GRACE_NS;
	return until ? until : NEVER;
}

static void look_for_stopped_holder(uint64_t now)
{
	static uint64_t looked_at;

	if (atomic_load(&shared_wire()->held_up_at) <= looked_at || now < looked_at + LOOK_AGAIN_NS)
		return;
	looked_at = now;
	if (engine_may_have_stopped_thread())
		wire_doubt_holders();
}

static uint64_t wire_before_sleep(uint64_t now)
{
	uint64_t turns = peer_windows_watch(now), until;

	look_for_stopped_holder(now);
	if (!leftovers.armed && (backlog_has_packets() || atomic_load(&shared_wire()->any_owing)))
		timer_arm(&leftovers, resting_until);
	until = socket_fd < 0 ? NEVER : choose_to_watch(now);
	return MIN_OF(until, turns);
}

static const struct loop_hook wire_hook = { .before_sleep = wire_before_sleep };
REGISTRY_ADD(loop_hooks, wire_hook);

static int find_socket(uint32_t id)
{
	return socket_fd;
}

static int start_wire(void)
{
	int error;

	timer_init(&leftovers, do_leftovers);
	emulated_link_start();
	if (!config.netdev)
		return 0;
	error = roce_socket_open(config.netdev, &socket_fd);
	if (error)
		return error;
	error = watch_start(&watch, socket_fd, EPOLLIN, socket_ready);
	if (error)
		return daemon_fail(error, "cannot watch the RoCE socket");
	watching = true;
	wire_socket_set(socket_fd);
	engine_set_wire_sockets(find_socket);
	engine_set_group_listener(roce_group_changed);
	atomic_store(&fabric->wire_open, true);
	return 0;
}

static void stop_wire(void)
{
	timer_cancel(&leftovers);
	emulated_link_stop();
	if (socket_fd < 0)
		return;
	atomic_store(&fabric->wire_open, false);
	if (watching)
		set_watching(false);
	close(socket_fd);
	socket_fd = -1;
}

const struct service wire_service = { start_wire, stop_wire };
