// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "tests/ethernet/packet.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

const uint8_t verification_key[40] = {
	0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
	0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
	0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
};

static bool is_ipv6(const struct packet_spec *spec)
{
	return spec->source && strchr(spec->source, ':');
}

static uint8_t *put(uint8_t *at, uint32_t value, unsigned int size)
{
	while (size--)
		*at++ = (value >> (8 * size)) & 0xff;
	return at;
}

static uint8_t *put_addresses(uint8_t *at, const struct packet_spec *spec)
{
	int family = is_ipv6(spec) ? AF_INET6 : AF_INET;
	size_t size = is_ipv6(spec) ? 16 : 4;

	if (inet_pton(family, spec->source ? spec->source : "192.0.2.1", at) != 1 ||
	    inet_pton(family, spec->destination ? spec->destination : "192.0.2.2", at + size) != 1)
		abort();
	return at + 2 * size;
}

static uint8_t *put_ports(uint8_t *at, const struct packet_spec *spec)
{
	return put(put(at, spec->source_port, 2), spec->destination_port, 2);
}

static uint8_t *put_ethernet(uint8_t *at, const struct packet_spec *spec)
{
	static const uint8_t broadcast[] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff };
	static const uint8_t somebody[] = { 0x02, 0, 0, 0, 0, 0x99 };

	memcpy(at, spec->destination_mac ? spec->destination_mac : broadcast, 6);
	memcpy(at + 6, spec->source_mac ? spec->source_mac : somebody, 6);
	at += 12;
	if (spec->vlan)
		at = put(put(at, 0x8100, 2), spec->vlan, 2);
	return put(at, is_ipv6(spec) ? 0x86dd : 0x0800, 2);
}

static uint8_t *put_ip(uint8_t *at, const struct packet_spec *spec, uint8_t protocol, size_t length)
{
	if (is_ipv6(spec)) {
		at = put(at, 6U << 28 | (uint32_t)spec->traffic_class << 20, 4);
		at = put(put(put(at, length, 2), protocol, 1), 64, 1);
	} else {
		at = put(put(put(at, 0x45, 1), spec->traffic_class, 1), 20 + length, 2);
		at = put(put(at, spec->id, 2), 0x4000, 2);
		at = put(put(put(at, 64, 1), protocol, 1), 0, 2);
	}
	return put_addresses(at, spec);
}

static uint8_t *put_transport(uint8_t *at, const struct packet_spec *spec, size_t length)
{
	at = put_ports(at, spec);
	if (!spec->tcp)
		return put(put(at, length, 2), 0, 2);
	at = put(put(at, spec->sequence, 4), 0, 4);
	at = put(put(put(at, 5 << 4, 1), spec->tcp_flags, 1), 0xffff, 2);
	return put(at, 0, 4);
}

static uint32_t sum_of(const uint8_t *bytes, size_t length)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < length; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	return sum;
}

static uint16_t complement(uint32_t sum)
{
	return sum % 0xffff ? 0xffff - sum % 0xffff : 0;
}

static void put_checksums(struct packet *packet, const struct packet_spec *spec, uint8_t protocol)
{
	uint8_t *transport = packet->bytes + packet->transport_offset;
	size_t length = packet->length - packet->transport_offset;
	uint8_t *ip = packet->bytes + packet->ip_offset;
	size_t addresses = is_ipv6(spec) ? 32 : 8;
	uint16_t checksum =
		complement(sum_of(transport - addresses, addresses + length) + protocol + length);

	if (spec->tcp)
		put(transport + 16, checksum, 2);
	else
		put(transport + 6, checksum ? checksum : 0xffff, 2);
	if (!is_ipv6(spec))
		put(ip + 10, complement(sum_of(ip, 20)), 2);
}

uint8_t packet_payload_byte(size_t offset)
{
	return (offset * 7 + offset / 251) & 0xff;
}

void packet_build(struct packet *packet, const struct packet_spec *spec)
{
	size_t length = (spec->tcp ? 20 : 8) + spec->payload_length;
	uint8_t protocol = spec->tcp ? IPPROTO_TCP : IPPROTO_UDP;
	uint8_t *ip = put_ethernet(packet->bytes, spec);
	uint8_t *transport = put_ip(ip, spec, protocol, length);
	uint8_t *payload = put_transport(transport, spec, length);

	for (size_t i = 0; i < spec->payload_length; i++)
		payload[i] = packet_payload_byte(spec->payload_offset + i);
	packet->ip_offset = ip - packet->bytes;
	packet->transport_offset = transport - packet->bytes;
	packet->payload_offset = payload - packet->bytes;
	packet->length = packet->payload_offset + spec->payload_length;
	if (!spec->no_checksums)
		put_checksums(packet, spec, protocol);
}

static uint32_t bit_at(const uint8_t *bytes, size_t bit)
{
	return (bytes[bit / 8] >> (7 - bit % 8)) & 1;
}

uint32_t packet_hash(const struct packet_spec *spec, const uint8_t key[40], bool with_ports)
{
	uint32_t hash = 0, window = 0;
	uint8_t input[36];
	uint8_t *end = put_addresses(input, spec);

	if (with_ports)
		end = put_ports(end, spec);
	for (size_t bit = 0; bit < 32; bit++)
		window = window << 1 | bit_at(key, bit);
	for (size_t bit = 0; bit < (size_t)(end - input) * 8; bit++) {
		if (bit_at(input, bit))
			hash ^= window;
		window = window << 1 | bit_at(key, bit + 32);
	}
	return hash;
}
