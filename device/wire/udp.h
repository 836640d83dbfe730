/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packets through the fabric's one UDP socket, many to a system call. No call here blocks. */
#ifndef NONIC_WIRE_UDP_H
#define NONIC_WIRE_UDP_H

#include "device/wire/envelope.h"

/* What one segmented send may hold, on every kernel that can segment. */
#define TRAIN_MAX_PACKETS 64
#define TRAIN_MAX_SIZE (65535 - ENVELOPE_MAX_SIZE)

/* How many trains one call moves. */
#define UDP_SEND_TRAINS 32
#define UDP_RECEIVE_TRAINS 8
#define UDP_RECEIVE_BUFFER 65536

/*
 * Packets that lie back to back and share an envelope, but for IPv4 IDs that count up. All are
 * @packet_size long, except that the last may be shorter. The kernel carries a train as one
 * buffer for as long as it can: over a veth, all the way.
 */
struct train {
	struct envelope envelope;
	uint8_t *data;
	uint32_t size;
	uint32_t packet_size;
};

struct udp_socket {
	int fd;
	unsigned int ifindex;
};

/* Returns how many trains were sent, or -errno if the first was not. */
int udp_send(const struct udp_socket *socket, const struct train *trains, unsigned int count);

/* Returns how many trains came, each in a buffer of its own. */
unsigned int udp_receive(const struct udp_socket *socket, uint8_t (*buffers)[UDP_RECEIVE_BUFFER],
			 struct train *trains, unsigned int count);

#endif
