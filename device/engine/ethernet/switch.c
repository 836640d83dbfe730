// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/engine/ethernet/switch.h"

#define NO_PORT UINT32_MAX

enum verdict (*switch_intercept)(const struct passage *passage);
void (*switch_tap_output)(const struct passage *passage);

/* Never 0, so that it differs from an empty entry. */
static uint64_t station_of(const uint8_t *mac)
{
	uint64_t station = UINT64_MAX;

	memcpy(&station, mac, ETH_ALEN);
	return station;
}

static _Atomic uint64_t *tap_entry(uint64_t station)
{
	const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);

	return &ethernet_tables()->tap_stations[station * golden_ratio >> (64 - TAP_STATION_BITS)];
}

static bool is_behind_tap(const uint8_t *mac)
{
	uint64_t station = station_of(mac);

	return atomic_load_explicit(tap_entry(station), memory_order_relaxed) == station;
}

static void learn_source(const struct passage *passage)
{
	const uint8_t *mac = passage->frame.key.source_mac;
	bool from_tap = passage->ingress == TAP_PORT;

	if (from_tap != is_behind_tap(mac))
		atomic_store_explicit(tap_entry(station_of(mac)), from_tap ? station_of(mac) : 0,
				      memory_order_relaxed);
}

static bool may_leave_by(const struct passage *passage, uint32_t port)
{
	return port != passage->ingress ||
	       (port != TAP_PORT && ethernet_tables()->hears_itself[port]);
}

/* The one way out for this frame, or NO_PORT to flood it. */
static uint32_t known_egress(const struct passage *passage)
{
	const uint8_t *mac = passage->frame.key.destination_mac;

	if (mac_is_multicast(mac))
		return NO_PORT;
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (!memcmp(fabric->ports[port].mac, mac, ETH_ALEN) && may_leave_by(passage, port))
			return port;
	if (ethernet_tables()->has_tap && may_leave_by(passage, TAP_PORT) && is_behind_tap(mac))
		return TAP_PORT;
	return NO_PORT;
}

static bool leaves_by(const struct passage *passage, uint32_t egress, uint32_t port)
{
	return egress == NO_PORT ? may_leave_by(passage, port) : egress == port;
}

static enum verdict visit_tap(struct passage *passage, uint32_t egress)
{
	learn_source(passage);
	/* A step even where it does nothing, as learning may change that between attempts. */
	if (passage_step(passage) && leaves_by(passage, egress, TAP_PORT)) {
		if (!engine.is_daemon)
			return VERDICT_UNREACHABLE;
		switch_tap_output(passage);
		passage_step_done(passage);
		passage->wanted = true;
	}
	return VERDICT_DONE;
}

enum verdict switch_forward(struct passage *passage)
{
	uint32_t egress = known_egress(passage);
	enum verdict verdict = VERDICT_DONE;

	passage->steps_seen = 0;
	passage->wanted = false;
	passage->verified = false;
	if (passage_step(passage) && switch_intercept) {
		verdict = switch_intercept(passage);
		passage->wanted = verdict == VERDICT_DROPPED;
		if (verdict != VERDICT_DONE)
			return passage->wanted ? VERDICT_DONE : verdict;
		passage_step_done(passage);
	}
	if (ethernet_tables()->has_tap)
		verdict = visit_tap(passage, egress);

	for (uint32_t port = 0; port < fabric->port_count && verdict == VERDICT_DONE; port++) {
		if (!atomic_load_explicit(&fabric->ports[port].active, memory_order_relaxed))
			continue;
		if (leaves_by(passage, egress, port))
			verdict = steer(passage, port, FLOW_DEFAULT);
		else if (port == passage->ingress)
			verdict = steer(passage, port, FLOW_SNIFFER);
	}
	return verdict;
}
