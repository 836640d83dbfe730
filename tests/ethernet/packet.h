/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Frames for tests, built and hashed the plain way and with none of the device's code. */
#ifndef NONIC_TESTS_ETHERNET_PACKET_H
#define NONIC_TESTS_ETHERNET_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PACKET_ROOM 10240

/* What is left zero gets a default: a broadcast of UDP from 192.0.2.1 to 192.0.2.2. */
struct packet_spec {
	const uint8_t *destination_mac, *source_mac;
	uint16_t vlan;
	const char *source, *destination; /* IPv6 if they look so */
	uint8_t traffic_class;
	bool tcp;
	uint16_t source_port, destination_port;
	uint32_t sequence;
	uint8_t tcp_flags;
	uint16_t id;
	size_t payload_length;
	size_t payload_offset; /* into packet_payload_byte()'s pattern */
	bool no_checksums;
};

struct packet {
	uint8_t bytes[PACKET_ROOM];
	size_t length, ip_offset, transport_offset, payload_offset;
};

void packet_build(struct packet *packet, const struct packet_spec *spec);
uint8_t packet_payload_byte(size_t offset);

/* The key of Microsoft's "Verifying the RSS Hash Calculation". */
extern const uint8_t verification_key[40];

/* The Toeplitz hash of @spec's addresses and, if wanted, ports, one bit at a time. */
uint32_t packet_hash(const struct packet_spec *spec, const uint8_t key[40], bool with_ports);

#endif
