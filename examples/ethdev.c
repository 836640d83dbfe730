// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A DPDK program that sends on its first port and checks what its last one
 * receives: payloads, chained packets, checksum flags, the RSS hash and queue,
 * and Rx interrupts.
 *
 *   cc -O2 ethdev.c $(pkg-config --cflags --libs libdpdk) -o ethdev
 *   nonic run --model mlx5 -- ./ethdev --no-huge -m 256 --no-shconf -a 7e57:00:00.0
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_interrupts.h>
#include <rte_ip.h>
#include <rte_thash.h>
#include <rte_udp.h>

#define QUEUES 4
#define DESCRIPTORS 256
#define BURST 32
#define PACKETS 1000
#define WAKEUPS 2000
#define PATIENCE_S 20
#define MAX_PAYLOAD 1400

#define CHECK(condition, ...)                                \
	do {                                                 \
		if (!(condition))                            \
			rte_exit(EXIT_FAILURE, __VA_ARGS__); \
	} while (0)

struct headers {
	struct rte_ether_hdr ether;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
} __attribute__((packed, aligned(2)));

/* What to send. The number decides the addresses, the ports and the payload. */
struct probe {
	uint32_t number;
	unsigned int segments;
	bool spoil_checksums; /* else the NIC fills them in */
};

static uint8_t rss_key[40] __rte_aligned(4);
static struct rte_ether_addr source_mac, destination_mac;
static struct rte_mempool *pool;
static uint16_t tx_port, rx_port;

static void start_port(uint16_t port)
{
	struct rte_eth_conf conf = {
		.rxmode = { .mq_mode = RTE_ETH_MQ_RX_RSS, .offloads = RTE_ETH_RX_OFFLOAD_CHECKSUM },
		.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_IPV4_CKSUM |
				   RTE_ETH_TX_OFFLOAD_UDP_CKSUM,
		.rx_adv_conf.rss_conf = { .rss_key = rss_key,
					  .rss_key_len = sizeof(rss_key),
					  .rss_hf =
						  RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_UDP },
		.intr_conf.rxq = 1,
	};

	CHECK(!rte_eth_dev_configure(port, QUEUES, QUEUES, &conf), "cannot configure the port\n");
	for (uint16_t queue = 0; queue < QUEUES; queue++) {
		CHECK(!rte_eth_rx_queue_setup(port, queue, DESCRIPTORS, SOCKET_ID_ANY, NULL, pool),
		      "cannot set up an Rx queue\n");
		CHECK(!rte_eth_tx_queue_setup(port, queue, DESCRIPTORS, SOCKET_ID_ANY, NULL),
		      "cannot set up a Tx queue\n");
	}
	/* net_mana takes the key only from this call, and net_mlx5 needs its queues for it. */
	CHECK(!rte_eth_dev_rss_hash_update(port, &conf.rx_adv_conf.rss_conf), "cannot set RSS\n");
	CHECK(!rte_eth_dev_start(port), "cannot start the port\n");
	/* Some releases of net_mlx5 make no flow for the port's own address. net_mana needs none. */
	rte_eth_promiscuous_enable(port);
}

static uint32_t source_ip(const struct probe *probe)
{
	return RTE_IPV4(198, 18, 0, 0) + probe->number;
}

static uint16_t source_port(const struct probe *probe)
{
	return 1024 + probe->number * 31 % 60000;
}

#define DESTINATION_IP RTE_IPV4(198, 19, 0, 1)
#define DESTINATION_PORT 9

static uint32_t expected_hash(const struct probe *probe)
{
	uint32_t tuple[] = { source_ip(probe), DESTINATION_IP,
			     (uint32_t)source_port(probe) << 16 | DESTINATION_PORT };

	return rte_softrss(tuple, RTE_DIM(tuple), rss_key);
}

/* Returns the frame's length. */
static uint16_t build_frame(const struct probe *probe, uint8_t *frame)
{
	uint16_t payload = 64 + probe->number * 37 % (MAX_PAYLOAD - 64);
	struct headers headers = {
		.ether = { destination_mac, source_mac, RTE_BE16(RTE_ETHER_TYPE_IPV4) },
		.ip = { .version_ihl = RTE_IPV4_VHL_DEF,
			.total_length = rte_cpu_to_be_16(sizeof(headers.ip) + sizeof(headers.udp) +
							 payload),
			.time_to_live = 64,
			.next_proto_id = IPPROTO_UDP,
			.src_addr = rte_cpu_to_be_32(source_ip(probe)),
			.dst_addr = RTE_BE32(DESTINATION_IP) },
		.udp = { .src_port = rte_cpu_to_be_16(source_port(probe)),
			 .dst_port = RTE_BE16(DESTINATION_PORT),
			 .dgram_len = rte_cpu_to_be_16(sizeof(headers.udp) + payload) },
	};

	memcpy(frame, &headers, sizeof(headers));
	for (uint16_t i = 0; i < payload; i++)
		frame[sizeof(headers) + i] = (uint8_t)(probe->number + i * 3);
	return sizeof(headers) + payload;
}

/* Gives a frame the checksums that it must arrive with. */
static void set_checksums(const struct probe *probe, uint8_t *frame)
{
	struct rte_ipv4_hdr *ip = (void *)(frame + sizeof(struct rte_ether_hdr));
	struct rte_udp_hdr *udp = (void *)(ip + 1);

	udp->dgram_cksum = rte_ipv4_udptcp_cksum(ip, udp);
	ip->hdr_checksum = rte_ipv4_cksum(ip);
	if (probe->spoil_checksums) {
		ip->time_to_live++;
		*(uint8_t *)(udp + 1) ^= 1;
	}
}

/* The first segment has the headers and a share of the payload. */
static struct rte_mbuf *chain_of(const uint8_t *frame, uint16_t length, unsigned int segments)
{
	uint16_t share = (length - sizeof(struct headers)) / segments;
	struct rte_mbuf *head = NULL;

	for (uint16_t offset = 0; offset < length;) {
		uint16_t size = head ? share : length - share * (segments - 1);
		struct rte_mbuf *segment = rte_pktmbuf_alloc(pool);

		CHECK(segment, "out of mbufs\n");
		memcpy(rte_pktmbuf_append(segment, size), frame + offset, size);
		offset += size;
		if (head)
			rte_pktmbuf_chain(head, segment);
		else
			head = segment;
	}
	return head;
}

static uint64_t deadline(void)
{
	return rte_get_timer_cycles() + PATIENCE_S * rte_get_timer_hz();
}

static void send_probe(const struct probe *probe)
{
	uint8_t frame[RTE_ETHER_MAX_LEN] __rte_aligned(2);
	uint16_t length = build_frame(probe, frame);
	uint64_t until = deadline();
	struct rte_mbuf *packet;

	if (probe->spoil_checksums)
		set_checksums(probe, frame);
	packet = chain_of(frame, length, probe->segments);
	packet->l2_len = sizeof(struct rte_ether_hdr);
	packet->l3_len = sizeof(struct rte_ipv4_hdr);
	if (!probe->spoil_checksums)
		packet->ol_flags =
			RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
	while (!rte_eth_tx_burst(tx_port, probe->number % QUEUES, &packet, 1))
		CHECK(rte_get_timer_cycles() < until, "packet %u was not sent\n", probe->number);
}

static void receive_probe(const struct probe *probe)
{
	const uint64_t good = RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	uint8_t frame[RTE_ETHER_MAX_LEN] __rte_aligned(2);
	uint16_t length = build_frame(probe, frame);
	uint32_t hash = expected_hash(probe);
	struct rte_mbuf *packets[BURST];
	uint64_t until = deadline();
	uint16_t count;

	while (!(count = rte_eth_rx_burst(rx_port, hash % QUEUES, packets, BURST)))
		CHECK(rte_get_timer_cycles() < until, "packet %u did not come to queue %u\n",
		      probe->number, hash % QUEUES);
	CHECK(count == 1, "packet %u came with others\n", probe->number);

	set_checksums(probe, frame);
	CHECK(packets[0]->data_len == length &&
		      !memcmp(rte_pktmbuf_mtod(packets[0], void *), frame, length),
	      "packet %u differs\n", probe->number);
	CHECK((packets[0]->ol_flags & good) == (probe->spoil_checksums ? 0 : good),
	      "packet %u has the wrong checksum flags\n", probe->number);
	CHECK((packets[0]->ol_flags & RTE_MBUF_F_RX_RSS_HASH) && packets[0]->hash.rss == hash,
	      "packet %u has the wrong hash\n", probe->number);
	rte_pktmbuf_free(packets[0]);
}

static void check_packets(const char *what, unsigned int segments, bool spoil_checksums)
{
	for (uint32_t number = 0; number < PACKETS; number++) {
		struct probe probe = { number, segments, spoil_checksums };

		send_probe(&probe);
		receive_probe(&probe);
	}
	printf("%d %s: payload, checksum flags, RSS hash and queue are right\n", PACKETS, what);
}

static bool check_interrupts(void)
{
	unsigned int woken = 0;

	for (uintptr_t queue = 0; queue < QUEUES; queue++)
		CHECK(!rte_eth_dev_rx_intr_ctl_q(rx_port, queue, RTE_EPOLL_PER_THREAD,
						 RTE_INTR_EVENT_ADD, (void *)queue),
		      "cannot watch an Rx queue\n");

	for (; woken < WAKEUPS; woken++) {
		struct probe probe = { .number = woken, .segments = 1 };
		uint16_t queue = expected_hash(&probe) % QUEUES;
		struct rte_epoll_event event;

		CHECK(!rte_eth_dev_rx_intr_enable(rx_port, queue), "cannot enable an interrupt\n");
		send_probe(&probe);
		if (rte_epoll_wait(RTE_EPOLL_PER_THREAD, &event, 1, PATIENCE_S * 1000) != 1 ||
		    (uintptr_t)event.epdata.data != queue)
			break;
		rte_eth_dev_rx_intr_disable(rx_port, queue);
		receive_probe(&probe);
	}
	printf("woken by %u of %d Rx interrupts\n", woken, WAKEUPS);
	return woken == WAKEUPS;
}

int main(int argc, char **argv)
{
	uint16_t port;
	bool passed;

	CHECK(rte_eal_init(argc, argv) >= 0, "cannot start the EAL\n");
	CHECK(rte_eth_dev_count_avail(), "there is no port\n");
	pool = rte_pktmbuf_pool_create("packets", 8191, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
				       SOCKET_ID_ANY);
	CHECK(pool, "cannot make the mempool\n");
	for (size_t i = 0; i < sizeof(rss_key); i++)
		rss_key[i] = (uint8_t)(i * i * 29 + 0x5b);

	tx_port = rte_eth_find_next(0);
	RTE_ETH_FOREACH_DEV(port)
	{
		start_port(port);
		rx_port = port;
	}
	rte_eth_macaddr_get(tx_port, &source_mac);
	rte_eth_macaddr_get(rx_port, &destination_mac);

	check_packets("packets", 1, false);
	check_packets("packets of three segments", 3, false);
	check_packets("packets with bad checksums", 1, true);
	passed = check_interrupts();

	RTE_ETH_FOREACH_DEV(port)
	{
		rte_eth_dev_stop(port);
		rte_eth_dev_close(port);
	}
	rte_eal_cleanup();
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
