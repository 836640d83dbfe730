// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/wire/service/cable.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "device/capture/capture.h"
#include "device/daemon/loop.h"
#include "device/engine/attention.h"
#include "util/list.h"

/* Beyond this many bytes in the cable, senders are held back. */
#define CABLE_CAPACITY (64 << 20)
#define DELIVERY_BATCH 256
/* How long a packet that is to be overtaken waits for another. */
#define REORDER_WAIT_NS NS_PER_MS

struct parcel {
	struct list link;
	uint64_t due;
	bool outbound; /* to the socket, else to this fabric */
	bool from_fabric;
	bool awaits_overtaking;
	struct origin origin;
	struct envelope envelope;
	uint32_t member;
	uint32_t size;
	uint8_t bytes[];
};

uint64_t (*cable_judge)(const struct packet_view *view, struct packet_fate *fate);

/* In the order in which they are due. */
static struct list parcels = LIST_INITIALIZER(parcels);
static size_t bytes_in_cable;
static struct timer delivery;

static struct parcel *parcel_of(struct list *link)
{
	return container_of(link, struct parcel, link);
}

static void insert(struct parcel *parcel)
{
	struct list *before = parcels.prev;

	while (before != &parcels && parcel_of(before)->due > parcel->due)
		before = before->prev;
	list_append(before->next, &parcel->link);
	timer_arm(&delivery, parcel_of(parcels.next)->due);
}

static void free_parcel(struct parcel *parcel)
{
	list_remove(&parcel->link);
	bytes_in_cable -= sizeof(*parcel) + parcel->size;
	free(parcel);
}

static bool same_flow(const struct parcel *a, const struct parcel *b)
{
	return a->outbound == b->outbound && a->origin.qpn == b->origin.qpn;
}

/* A packet that waits to be overtaken is due later than @parcel, and so is near the end. */
static void let_overtake(const struct parcel *parcel)
{
	for (struct list *link = parcels.prev; link != &parcel->link; link = link->prev) {
		struct parcel *held = parcel_of(link);

		if (held->awaits_overtaking && same_flow(held, parcel)) {
			list_remove(link);
			held->awaits_overtaking = false;
			held->due = parcel->due;
			insert(held);
			return;
		}
	}
}

/* A packet that finds no memory is lost. */
static void enqueue(const struct parcel *label, const uint8_t *bytes)
{
	struct parcel *parcel = malloc(sizeof(*parcel) + label->size);

	if (!parcel)
		return;
	*parcel = *label;
	memcpy(parcel->bytes, bytes, label->size);
	bytes_in_cable += sizeof(*parcel) + parcel->size;
	insert(parcel);
	if (!parcel->awaits_overtaking)
		let_overtake(parcel);
}

static const char *describe(const struct packet_fate *fate)
{
	if (fate->dropped)
		return "fault: dropped";
	if (fate->corrupted)
		return "fault: corrupted";
	if (fate->duplicated)
		return "fault: duplicated";
	if (fate->reordered)
		return "fault: reordered";
	return fate->delay ? "fault: delayed" : NULL;
}

/* Captures the packet as it was sent, and queues it for each place that it goes to. */
static void carry(struct parcel *label, uint8_t *bytes, const struct packet_fate *fate,
		  bool to_fabric, bool to_socket)
{
	if (fate->corrupted && label->size > BTH_SIZE) {
		uint32_t bit = fate->corrupt_bit % ((label->size - BTH_SIZE) * 8);

		bytes[BTH_SIZE + bit / 8] ^= 1 << bit % 8;
	}
	capture_packet(&label->envelope, bytes, label->size, describe(fate));
	label->awaits_overtaking = fate->reordered;
	label->due = now_ns() + fate->delay + (fate->reordered ? REORDER_WAIT_NS : 0);
	for (int copies = fate->dropped ? 0 : 1 + fate->duplicated; copies; copies--) {
		label->outbound = false;
		if (to_fabric)
			enqueue(label, bytes);
		label->outbound = true;
		if (to_socket)
			enqueue(label, bytes);
	}
}

static const struct qp *find_qp(uint32_t qpn)
{
	const struct qp *qp = qp_slot(qpn);

	return qp_index(qp) < atomic_load(&fabric->qp_extent) && qp_number(qp) == qpn ? qp : NULL;
}

static uint64_t judge(const struct qp *sender, bool to_fabric, const struct parcel *label,
		      uint8_t *bytes, struct packet_fate *fate)
{
	struct packet packet;
	struct packet_view view = {
		.sender = sender,
		.packet = &packet,
		.port = label->origin.port,
		.size = label->size,
	};

	*fate = (struct packet_fate){ 0 };
	if (!cable_judge || packet_parse(bytes, label->size, &packet) != PACKET_SOUND)
		return 0;
	view.receiver = to_fabric ? find_qp(packet.dest_qpn) : NULL;
	return cable_judge(&view, fate);
}

bool cable_is_congested(void)
{
	if (bytes_in_cable <= CABLE_CAPACITY && !capture_is_behind())
		return false;
	atomic_store(&shared_link()->held_up_at, now_ns());
	return true;
}

static COLD void note_closed_link(const struct outbox *outbox)
{
	char address[INET6_ADDRSTRLEN];

	qp_note(outbox->qp, "%s is not an address of this host; other hosts need --netdev",
		address_text(outbox->origin.av.dgid, address));
}

static uint64_t divert(const struct outbox *outbox, uint8_t *bytes, uint32_t size)
{
	const struct qp *qp = outbox->qp;
	const uint8_t *dgid = outbox->envelope.destination.s6_addr;
	bool by_lid = fabric->ports[outbox->origin.port].infiniband;
	bool is_local = qp_is_connected(qp) ? !qp->remote : by_lid || gid_is_local(dgid);
	bool to_fabric = is_local || (gid_is_multicast(dgid) && atomic_load(&fabric->packets_only));
	struct parcel label = {
		.from_fabric = true,
		.origin = outbox->origin,
		.envelope = outbox->envelope,
		.size = size,
	};
	struct packet_fate fate;
	uint64_t held_until;

	if (!by_lid && !gid_is_local(dgid) && !gid_is_multicast(dgid) &&
	    !atomic_load(&fabric->link_open))
		note_closed_link(outbox);
	/* An ACK adds next to nothing, and its sender's peer is counting the time. */
	if (cable_is_congested() && !packet_is_ack(bytes))
		return now_ns() + POLLER_GRACE_NS;
	held_until = judge(qp, to_fabric, &label, bytes, &fate);
	if (!held_until)
		carry(&label, bytes, &fate, to_fabric,
		      !is_local && atomic_load(&fabric->link_open));
	return held_until;
}

void cable_receive(const struct arrival *arrivals, size_t count)
{
	for (const struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
		struct parcel label = { .envelope = arrival->envelope, .size = arrival->size };
		struct packet_fate fate;

		/* Only for the IPv4 ID, which the capture should show. The check comes later. */
		if (label.size >= BTH_SIZE + ICRC_SIZE)
			icrc_verify(arrival->data, label.size, &label.envelope);
		judge(NULL, true, &label, arrival->data, &fate);
		carry(&label, arrival->data, &fate, true, false);
	}
}

/* False if the socket has no room for it now. */
static bool send_parcel(struct parcel *parcel)
{
	struct train train = { parcel->envelope, parcel->bytes, parcel->size, parcel->size };
	int sent = udp_send(link_socket(), &train, 1);

	if (sent == -EAGAIN)
		return false;
	if (sent < 0)
		port_count(parcel->origin.port, COUNT_TRANSMIT_DISCARD);
	free_parcel(parcel);
	return true;
}

/* Sends the outbound parcels that are due, and lists the sound inbound ones. */
static size_t collect_due(struct parcel **due, struct arrival *arrivals, bool *blocked)
{
	uint64_t now = now_ns();
	size_t count = 0;

	list_for_each_safe(&parcels, struct parcel, parcel, link) {
		if (parcel->due > now || count == DELIVERY_BATCH)
			break;
		if (parcel->outbound) {
			*blocked = *blocked || !send_parcel(parcel);
			continue;
		}
		arrivals[count] = (struct arrival){
			.envelope = parcel->envelope,
			.origin = parcel->from_fabric ? &parcel->origin : NULL,
			.data = parcel->bytes,
			.size = parcel->size,
			.member = parcel->member,
		};
		parcel->awaits_overtaking = false;
		if (arrival_check(&arrivals[count]))
			due[count++] = parcel;
		else
			free_parcel(parcel);
	}
	return count;
}

static void deliver(struct timer *timer)
{
	static struct arrival arrivals[DELIVERY_BATCH];
	struct parcel *due[DELIVERY_BATCH];
	bool blocked = false;
	enum verdict obstacle;
	size_t count = collect_due(due, arrivals, &blocked);
	size_t done = arrivals_deliver(arrivals, count, &obstacle);

	for (size_t i = 0; i < count; i++) {
		if (i < done)
			free_parcel(due[i]);
		else
			due[i]->member = arrivals[i].member;
	}
	if (blocked || done < count)
		timer_arm(&delivery, now_ns() + LINK_RETRY_NS);
	else if (!list_is_empty(&parcels))
		timer_arm(&delivery, parcel_of(parcels.next)->due);
}

void cable_start(void)
{
	timer_init(&delivery, deliver);
	outbox_divert = divert;
}

void cable_stop(void)
{
	timer_cancel(&delivery);
	list_for_each_safe(&parcels, struct parcel, parcel, link)
		free_parcel(parcel);
}
