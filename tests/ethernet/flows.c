// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Flow steering, and the switch between two devices. */
/* build: tests/ethernet/rig.c tests/ethernet/packet.c ibverbs cmocka */
#include <arpa/inet.h>

#include "tests/ethernet/rig.h"

#define ALL_ONES_MAC 0xff, 0xff, 0xff, 0xff, 0xff, 0xff

static const uint8_t unicast[] = { 0x02, 1, 2, 3, 4, 5 };
static const struct packet_spec plain = { .destination_mac = unicast, .destination_port = 7 };
static struct receiver a, b;
static struct ibv_flow *flows[8];
static unsigned int flow_count;

static void apply(struct rule *rule, struct receiver *receiver)
{
	flows[flow_count++] = rule_apply(rule, receiver->qp);
}

static void destroy_last_flow(void)
{
	assert_int_equal(ibv_destroy_flow(flows[--flow_count]), 0);
}

static int open_receivers(void **state)
{
	receiver_open_qp(&a, &rig, 0);
	receiver_open_qp(&b, &rig, 0);
	return 0;
}

static int close_receivers(void **state)
{
	while (flow_count)
		destroy_last_flow();
	receiver_close(&a);
	receiver_close(&b);
	return 0;
}

enum {
	TO_NOBODY,
	TO_A,
	TO_B,
	TO_BOTH
};

static void expect_route(const struct packet_spec *spec, int route)
{
	send_spec(spec);
	if (route & TO_A)
		expect_spec(&a, spec);
	if (route & TO_B)
		expect_spec(&b, spec);
	expect_nothing(&a);
	expect_nothing(&b);
}

#define ROUTE(route, ...) expect_route(&(struct packet_spec){ __VA_ARGS__ }, route)

static struct rule port_rule(uint16_t priority, uint16_t port)
{
	struct rule rule = rule_of(IBV_FLOW_ATTR_NORMAL, priority);

	RULE_ADD(&rule, UDP, tcp_udp, .val.dst_port = htons(port), .mask.dst_port = 0xffff);
	return rule;
}

static void without_a_flow_nothing_arrives(void **state)
{
	expect_route(&plain, TO_NOBODY);
	ROUTE(TO_NOBODY, .destination_mac = NULL);
}

static void ethernet_fields_match_under_masks(void **state)
{
	static const uint8_t near[] = { 0x02, 1, 2, 3, 4, 0x0f },
			     far[] = { 0x02, 1, 2, 3, 4, 0x15 };
	struct rule by_mac = rule_of(IBV_FLOW_ATTR_NORMAL, 1), by_tag = rule_of(0, 0);

	RULE_ADD(&by_mac, ETH, eth, .val = { .dst_mac = { 0x02, 1, 2, 3, 4, 5 } },
		 .mask = { .dst_mac = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xf0 } });
	RULE_ADD(&by_tag, ETH, eth,
		 .val = { .src_mac = { 0x02, 1, 2, 3, 4, 5 },
			  .ether_type = htons(0x0800),
			  .vlan_tag = htons(9) },
		 .mask = { .src_mac = { ALL_ONES_MAC },
			   .ether_type = 0xffff,
			   .vlan_tag = htons(0xfff) });
	apply(&by_mac, &a);
	apply(&by_tag, &b);
	ROUTE(TO_A, .destination_mac = near);
	ROUTE(TO_NOBODY, .destination_mac = far);
	ROUTE(TO_B, .source_mac = unicast, .vlan = 0xe009);
	ROUTE(TO_NOBODY, .source_mac = unicast, .vlan = 10);
	ROUTE(TO_NOBODY, .source_mac = near, .vlan = 9);
	ROUTE(TO_NOBODY, .source_mac = unicast, .vlan = 9, .source = "::1", .destination = "::2");
}

static void ip_fields_match_under_masks(void **state)
{
	struct rule v4 = rule_of(IBV_FLOW_ATTR_NORMAL, 0), v6 = v4, extended = v4;

	RULE_ADD(&v4, IPV4, ipv4, .val.src_ip = inet_addr("198.51.100.9"),
		 .mask.src_ip = inet_addr("255.255.255.0"));
	RULE_ADD(&extended, IPV4_EXT, ipv4_ext,
		 .val = { .proto = IPPROTO_TCP, .tos = 0x20, .ttl = 64, .flags = 2 },
		 .mask = { .proto = 0xff, .tos = 0xfc, .ttl = 0xff, .flags = 7 });
	RULE_ADD(&v6, IPV6, ipv6, .val = { .dst_ip = { 0x20, 0x01, [15] = 2 }, .traffic_class = 8 },
		 .mask = { .dst_ip = { 0xff, 0xff, [15] = 0xff }, .traffic_class = 0xff });
	apply(&v4, &a);
	apply(&extended, &b);
	apply(&v6, &b);
	ROUTE(TO_A, .source = "198.51.100.200");
	ROUTE(TO_NOBODY, .source = "198.51.101.9");
	/* Its first four bytes are those of the IPv4 rule. */
	ROUTE(TO_NOBODY, .source = "c633:6409::", .destination = "::2");
	ROUTE(TO_B, .tcp = true, .traffic_class = 0x21);
	ROUTE(TO_NOBODY, .tcp = false, .traffic_class = 0x21);
	ROUTE(TO_B, .source = "::1", .destination = "2001:db8::2", .traffic_class = 8);
	ROUTE(TO_NOBODY, .source = "::1", .destination = "2001:db8::3", .traffic_class = 8);
}

static void tcp_and_udp_are_told_apart(void **state)
{
	struct rule udp = port_rule(0, 53), tcp = rule_of(IBV_FLOW_ATTR_NORMAL, 0);

	RULE_ADD(&tcp, TCP, tcp_udp, .val.src_port = htons(0x1200), .mask.src_port = htons(0xff00));
	apply(&udp, &a);
	apply(&tcp, &b);
	ROUTE(TO_A, .destination_port = 53, .source_port = 0x1234);
	ROUTE(TO_B, .destination_port = 53, .source_port = 0x1234, .tcp = true);
	ROUTE(TO_NOBODY, .destination_port = 53, .source_port = 0x1334, .tcp = true);
}

static void lowest_priority_number_wins(void **state)
{
	struct rule late = port_rule(5, 7), early = port_rule(2, 7);

	apply(&late, &a);
	apply(&early, &b);
	expect_route(&plain, TO_B);
	destroy_last_flow();
	expect_route(&plain, TO_A);
	early.attr.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	apply(&early, &b);
	expect_route(&plain, TO_BOTH);
}

static void equal_rules_give_each_qp_one_copy(void **state)
{
	struct rule rule = port_rule(1, 7);

	apply(&rule, &a);
	apply(&rule, &b);
	apply(&rule, &a);
	expect_route(&plain, TO_BOTH);
}

static void defaults_get_what_is_left(void **state)
{
	struct rule all = rule_of(IBV_FLOW_ATTR_ALL_DEFAULT, 0), normal = port_rule(100, 7);
	struct rule multicast = rule_of(IBV_FLOW_ATTR_MC_DEFAULT, 0);

	apply(&all, &a);
	ROUTE(TO_A, .destination_mac = NULL);
	apply(&multicast, &b);
	ROUTE(TO_B, .destination_mac = NULL);
	expect_route(&plain, TO_A);
	apply(&normal, &b);
	expect_route(&plain, TO_B);
}

static void sniffers_see_even_what_is_dropped(void **state)
{
	struct rule sniffer = rule_of(IBV_FLOW_ATTR_SNIFFER, 0);
	struct rule normal = port_rule(1, 7), drop = port_rule(0, 7);

	RULE_ADD(&drop, ACTION_DROP, action_drop, .size = 0);
	apply(&normal, &a);
	apply(&sniffer, &b);
	expect_route(&plain, TO_BOTH);
	apply(&drop, &a);
	expect_route(&plain, TO_B);
}

static void tags_come_with_the_completion(void **state)
{
	struct rule tagged = port_rule(0, 7), untagged = port_rule(0, 0);
	const struct packet_spec other = { 0 };

	RULE_ADD(&tagged, ACTION_TAG, action_tag, .tag_id = 0xfeedbeef);
	apply(&tagged, &a);
	apply(&untagged, &a);
	send_spec(&plain);
	assert_int_equal(expect_spec(&a, &plain).flow_tag, 0xfeedbeef);
	send_spec(&other);
	assert_int_equal(expect_spec(&a, &other).flow_tag, 0);
}

static int attach(struct ibv_counters *counters, enum ibv_counter_description what, uint32_t index)
{
	struct ibv_counter_attach_attr point = { .counter_desc = what, .index = index };

	return ibv_attach_counters_point_flow(counters, &point, NULL);
}

static void expect_counts(struct ibv_counters *counters, uint64_t packets)
{
	uint64_t values[4] = { 9, 9, 9, 9 };

	assert_int_equal(ibv_read_counters(counters, values, 4, 0), 0);
	assert_int_equal(values[0], packets * 42);
	assert_int_equal(values[1], 0);
	assert_int_equal(values[2], packets);
	assert_int_equal(values[3], 0);
}

static void counters_sum_their_flows(void **state)
{
	struct ibv_counters *counters =
		ibv_create_counters(rig.context, &(struct ibv_counters_init_attr){ 0 });
	struct rule kept = port_rule(0, 7), dropped = port_rule(0, 8);
	uint64_t value;

	assert_non_null(counters);
	assert_int_equal(attach(counters, IBV_COUNTER_PACKETS, 2), 0);
	assert_int_equal(attach(counters, IBV_COUNTER_BYTES, 0), 0);
	assert_int_equal(ibv_read_counters(counters, &value, 1, 0), EINVAL);
	RULE_ADD(&kept, ACTION_COUNT, counter_action, .counters = counters);
	RULE_ADD(&dropped, ACTION_COUNT, counter_action, .counters = counters);
	RULE_ADD(&dropped, ACTION_DROP, action_drop, .size = 0);
	apply(&kept, &a);
	apply(&dropped, &a);
	assert_int_equal(attach(counters, IBV_COUNTER_BYTES, 1), EBUSY);
	assert_int_equal(ibv_destroy_counters(counters), EBUSY);

	ROUTE(TO_A, .destination_port = 7);
	ROUTE(TO_NOBODY, .destination_port = 8);
	ROUTE(TO_NOBODY, .destination_port = 9);
	expect_counts(counters, 2);
	assert_int_equal(ibv_read_counters(counters, &value, 1, 0), EINVAL);
	destroy_last_flow();
	expect_counts(counters, 2);
	destroy_last_flow();
	assert_int_equal(ibv_destroy_counters(counters), 0);
}

static int error_of(struct rule *rule)
{
	assert_null(ibv_create_flow(a.qp, &rule->attr));
	return errno;
}

static void bad_rules_are_refused(void **state)
{
	struct rule rule = port_rule(0, 7);

	RULE_ADD(&rule, TCP, tcp_udp, .size = 0);
	assert_int_equal(error_of(&rule), EINVAL);
	rule = port_rule(0, 7);
	rule.attr.port = 2;
	assert_int_equal(error_of(&rule), EINVAL);
	rule = port_rule(0, 7);
	rule.attr.flags = IBV_FLOW_ATTR_FLAGS_EGRESS;
	assert_int_equal(error_of(&rule), EOPNOTSUPP);
	rule = rule_of(IBV_FLOW_ATTR_ALL_DEFAULT, 0);
	rule.attr.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	assert_int_equal(error_of(&rule), EINVAL);
	rule = rule_of(IBV_FLOW_ATTR_SNIFFER + 1, 0);
	assert_int_equal(error_of(&rule), EINVAL);
	rule = rule_of(IBV_FLOW_ATTR_NORMAL, 0);
	RULE_ADD(&rule, VXLAN_TUNNEL, tunnel, .size = 0);
	assert_int_equal(error_of(&rule), EOPNOTSUPP);
	expect_route(&plain, TO_NOBODY);
}

static void layers_must_agree(void **state)
{
	struct rule rule = port_rule(0, 7);

	RULE_ADD(&rule, IPV4_EXT, ipv4_ext, .val.proto = IPPROTO_TCP, .mask.proto = 0xff);
	assert_int_equal(error_of(&rule), EINVAL);
	rule = port_rule(0, 7);
	RULE_ADD(&rule, ETH, eth, .val.ether_type = htons(0x0800), .mask.ether_type = 0xffff);
	RULE_ADD(&rule, IPV6, ipv6, .size = 0);
	assert_int_equal(error_of(&rule), EINVAL);

	rule = port_rule(0, 7);
	RULE_ADD(&rule, ETH, eth, .val.ether_type = htons(0x0800), .mask.ether_type = 0xffff);
	RULE_ADD(&rule, IPV4_EXT, ipv4_ext, .val.proto = IPPROTO_UDP, .mask.proto = 0xff);
	apply(&rule, &a);
	expect_route(&plain, TO_A);
}

/* A node GUID is the port's MAC as an EUI-64. */
static void mac_of(struct rig *owner, uint8_t mac[6])
{
	__be64 guid = ibv_get_device_guid(owner->context->device);

	memcpy(mac, &guid, 3);
	memcpy(mac + 3, (uint8_t *)&guid + 5, 3);
	mac[0] ^= 2;
}

static void switch_floods_all_but_known_addresses(void **state)
{
	struct rule all = rule_of(IBV_FLOW_ATTR_ALL_DEFAULT, 0);
	struct rule sniffer = rule_of(IBV_FLOW_ATTR_SNIFFER, 0);
	uint8_t own[6], others[6];
	struct rig other;

	rig_open(&other, 1);
	mac_of(&rig, own);
	mac_of(&other, others);
	receiver_open_qp(&a, &rig, 0);
	receiver_open_qp(&b, &other, 0);
	apply(&all, &a);
	apply(&all, &b);
	ROUTE(TO_BOTH, .destination_mac = NULL);
	ROUTE(TO_BOTH, .destination_mac = unicast);
	ROUTE(TO_A, .destination_mac = own);
	ROUTE(TO_B, .destination_mac = others);
	apply(&sniffer, &a);
	ROUTE(TO_BOTH, .destination_mac = others);
	close_receivers(state);
	rig_close(&other);
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, open_receivers, close_receivers)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(without_a_flow_nothing_arrives),
		CASE(ethernet_fields_match_under_masks),
		CASE(ip_fields_match_under_masks),
		CASE(tcp_and_udp_are_told_apart),
		CASE(lowest_priority_number_wins),
		CASE(equal_rules_give_each_qp_one_copy),
		CASE(defaults_get_what_is_left),
		CASE(sniffers_see_even_what_is_dropped),
		CASE(tags_come_with_the_completion),
		CASE(counters_sum_their_flows),
		CASE(bad_rules_are_refused),
		CASE(layers_must_agree),
		cmocka_unit_test(switch_floods_all_but_known_addresses),
	};

	return cmocka_run_group_tests(tests, rig_setup, rig_teardown);
}
