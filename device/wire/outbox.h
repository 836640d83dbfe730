/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packets from one QP to one address, gathered so that they can leave together. */
#ifndef NONIC_WIRE_OUTBOX_H
#define NONIC_WIRE_OUTBOX_H

#include "device/wire/state.h"

#define OUTBOX_PACKETS 128
#define OUTBOX_BYTES (64 * PACKET_MAX_SIZE)

/* The most packets whose payloads are copied by one call. */
#define RUN_PACKETS NONIC_MAX_SGES

/* What no RoCE header says, and a receiver on the same fabric knows all the same. */
struct origin {
	struct nonic_av av;
	uint32_t qpn;
	uint32_t port;
};

struct outbox {
	_Atomic bool taken;
	struct qp *qp;
	struct origin origin;
	struct envelope envelope;
	uint64_t retry_at; /* after a flush that left packets behind */
	uint32_t count;
	uint32_t psns[OUTBOX_PACKETS];
	uint32_t offsets[OUTBOX_PACKETS + 1];
	uint8_t bytes[OUTBOX_BYTES];
};

/*
 * The daemon's hook for packets that are to stay on this fabric, or to be seen before they
 * leave it. Returns 0, or refuses the packet by returning when to offer it again.
 */
extern uint64_t (*outbox_divert)(const struct outbox *outbox, uint8_t *packet, uint32_t size);

/* Each returns NULL if the packets are not this process's to send, or not now. */
struct outbox *outbox_open(struct qp *qp, uint32_t port, const struct nonic_av *av,
			   const uint8_t *sgid);
struct outbox *outbox_open_to_peer(struct qp *qp);
void outbox_close(struct outbox *outbox);

/* How many more packets with @mtu bytes of payload fit. */
uint32_t outbox_room(const struct outbox *outbox, uint32_t mtu);

/* Appends @packet, and returns the place of its payload. To undo that, lower `count`. */
struct span outbox_add(struct outbox *outbox, struct packet *packet);

/* Empties the outbox. Returns how many packets left it, be it only to be lost. */
uint32_t outbox_flush(struct outbox *outbox);

/* The flags that give packet @index of @count its place in a message. */
static inline uint8_t packet_place(uint32_t index, uint32_t count)
{
	return (index == 0 ? PACKET_FIRST : 0) | (index + 1 == count ? PACKET_LAST : 0);
}

#endif
