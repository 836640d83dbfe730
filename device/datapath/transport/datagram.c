/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receiving what is neither acknowledged nor in sequence: UD messages and raw packets. */
#include <endian.h>
#include <string.h>

#include "device/datapath/ethernet/headers.h"
#include "device/datapath/memory/short_copy.h"
#include "device/datapath/state/lock.h"
#include "device/datapath/transport/responder.h"

#define PROTOCOL_UDP 17
#define DONT_FRAGMENT 0x4000
#define NEXT_HEADER_IBA 0x1b
#define UD_OVERHEAD 24 /* BTH, DETH and ICRC */

static void make_ipv4_header(uint8_t *header, const struct route *route, uint32_t payload)
{
	uint32_t words[IPV4_SIZE / 4] = {
		htobe32(0x45U << 24 | (uint32_t)route->av->traffic_class << 16 |
			(IPV4_SIZE + payload)),
		htobe32(DONT_FRAGMENT),
		htobe32((uint32_t)route->av->hop_limit << 24 | PROTOCOL_UDP << 16),
	};
	uint64_t sum;
	uint16_t checksum;

	memcpy(&words[IPV4_SOURCE / 4], route->sgid + 12, 4);
	memcpy(&words[IPV4_DESTINATION / 4], route->dgid + 12, 4);
	/* A ones' complement sum is the same in either byte order, and in words of any width. */
	sum = (uint64_t)words[0] + words[1] + words[2] + words[3] + words[4];
	checksum = (uint16_t) ~((sum - 1) % 0xffff + 1);
	memcpy(header, words, sizeof(words));
	memcpy(header + IPV4_CHECKSUM, &checksum, sizeof(checksum));
}

/* The headers that the message would have had on a network. IPv4's take the last 20 bytes. */
static void make_grh(uint8_t *grh, const struct ib_request *request, bool infiniband)
{
	const struct route *route = &request->route;
	uint32_t payload = (uint32_t)align_up(request->length, 4) + UD_OVERHEAD +
			   (request->flags & REQUEST_IMMEDIATE ? 4 : 0) +
			   (infiniband ? 0 : UDP_SIZE);
	uint32_t first_word = htobe32(6U << 28 | (uint32_t)route->av->traffic_class << 20 |
				      (route->av->flow_label & 0xfffff));

	memset(grh, 0, GRH_SIZE);
	if (!infiniband && gid_is_ipv4(route->dgid)) {
		make_ipv4_header(grh + GRH_SIZE - IPV4_SIZE, route, payload);
		return;
	}
	memcpy(grh, &first_word, sizeof(first_word));
	store_be16(grh + 4, payload);
	grh[6] = infiniband ? NEXT_HEADER_IBA : PROTOCOL_UDP;
	grh[7] = route->av->hop_limit;
	memcpy(grh + 8, route->sgid, 16);
	memcpy(grh + 24, route->dgid, 16);
}

static bool port_has_gid(const struct port *port, const uint8_t *gid)
{
	for (uint32_t i = 0; i < MIN_OF(port->gid_count, PORT_GIDS); i++)
		if (!memcmp(port->gids[i], gid, sizeof(port->gids[i])))
			return true;
	return false;
}

bool gid_is_local(const uint8_t *gid)
{
	if (fabric->rail_count)
		return port_of_node_at(0, gid);
	for (uint32_t i = 0; i < fabric->port_count; i++)
		if (port_has_gid(&tables.ports[i], gid))
			return true;
	return false;
}

static bool port_has_address(const struct port *port, const struct route *route)
{
	if (port->infiniband && route->av)
		return route->av->dlid == port->lid;
	return port_has_gid(port, route->dgid);
}

const struct port *port_addressed(const struct route *route, uint32_t preferred)
{
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		const struct port *port = &tables.ports[(preferred + i) % fabric->port_count];

		if (port->active && port_has_address(port, route))
			return port;
	}
	return NULL;
}

static bool port_takes(const struct port *port, const struct ib_request *request)
{
	return port->active && !(request->dest_qpn == GSI_QPN && port->lacks_gsi) &&
	       (request->dest_qpn == MULTICAST_QPN || port_has_address(port, &request->route));
}

/* The port on which @qp would get the request, or -1. */
static int receiving_port(const struct qp *qp, const struct ib_request *request)
{
	const struct route *route = &request->route;
	const struct port *addressed;
	int first = -1;

	if (qp_number(qp) != GSI_QPN)
		return port_takes(&tables.ports[qp->settings.port], request) ? qp->settings.port :
									       -1;
	addressed = port_of_node_at(route->av ? route->av->dlid : 0, route->dgid);
	if (addressed)
		return port_takes(addressed, request) ? (int)(addressed - tables.ports) : -1;
	/* Of the ports that share an address, rdma_cm gives it to the one that has it first. */
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		if (tables.ports[i].of_guest || !port_takes(&tables.ports[i], request))
			continue;
		if (!memcmp(tables.ports[i].gids[0], route->dgid, sizeof(tables.ports->gids[0])))
			return (int)i;
		first = first < 0 ? (int)i : first;
	}
	return first;
}

/* Puts the GRH's span before the payload's. */
static void join_spans(struct span_list *list, const uint8_t *grh, const struct ib_request *request)
{
	const struct span *span = request->spans;
	uint32_t skip = request->offset;

	list->spans[0] = span_of_buffer(grh, GRH_SIZE);
	list->count = 1;
	for (uint32_t left = request->length; left; span++) {
		struct span *piece = &list->spans[list->count];

		if (skip >= span->length) {
			skip -= span->length;
			continue;
		}
		*piece = *span;
		piece->pointer = span->pointer ? span->pointer + skip : NULL;
		piece->address += skip;
		piece->length = MIN_OF(span->length - skip, left);
		left -= piece->length;
		skip = 0;
		list->count++;
	}
}

/*
 * Gives a whole message to the next WQE of a queue that is locked. With
 * @drops_oversize, one that is too long leaves the WQE where it is.
 */
static enum verdict take_message(struct recv_wr *receive, const struct delivery *delivery,
				 uint32_t port, bool drops_oversize)
{
	enum verdict verdict = receive_peek(receive);

	if (verdict == VERDICT_RNR) {
		port_count(port, COUNT_OUT_OF_BUFFER);
		return refuse_with(VERDICT_DROPPED, "its receive queue is empty");
	}
	if (verdict)
		return verdict;
	if (drops_oversize && receive_room(receive) < delivery->length) {
		port_count(port, COUNT_OVERSIZE_FRAME);
		return refuse_with(VERDICT_DROPPED, "%u bytes do not fit its receive WQE",
				   delivery->length);
	}
	receive_consume(receive);
	verdict = receive_deliver_observed(receive, delivery);
	if (!verdict)
		receive_taken(receive->rq);
	return verdict;
}

/* Completes a WQE in error, for a message that it could not take. Gives DROPPED or BUSY. */
static enum verdict fail_receive(struct recv_wr *receive, uint32_t qpn, enum verdict verdict)
{
	receive_consume(receive);
	return receive_fail(receive, qpn, receive_status(verdict)) ? VERDICT_DROPPED : VERDICT_BUSY;
}

/* The QP's responder lock is held. */
static enum verdict deliver_to_qp(struct qp *qp, const struct delivery *delivery)
{
	bool shared = qp->rq >= FIRST_SHARED_RQ, fatal;
	struct recv_wr receive;
	enum verdict verdict;

	if (!qp->rq)
		return refuse_with(VERDICT_DROPPED, "it has no receive queue");
	receive.rq = &tables.rqs[qp->rq];
	receive.cq = &tables.cqs[qp->receive_cq];
	if (shared && receive.rq->state == RQ_ERROR)
		return refuse_with(VERDICT_DROPPED, "its SRQ is in error");
	if (shared && !lock_take(&receive.rq->lock, LOCK_RQ))
		return VERDICT_BUSY;
	verdict = take_message(&receive, delivery, qp->settings.port, true);
	if (verdict >= VERDICT_INVALID_REQUEST && receive.rq->ring.survives_errors)
		verdict = fail_receive(&receive, qp_number(qp), verdict);
	fatal = verdict >= VERDICT_INVALID_REQUEST;
	if (fatal)
		responder_fail_wqe(&qp->connection, &receive, receive_status(verdict));
	if (shared)
		lock_release(&receive.rq->lock);
	if (fatal) {
		responder_fail(qp, verdict);
		return VERDICT_DROPPED;
	}
	if (!verdict)
		traffic_add(&qp->responder.received, true, 1, delivery->length);
	return verdict;
}

/* Decides whether @qp takes a datagram for @qpn. Gives the port that it comes by, or -1. */
static ALWAYS_INLINE int admit(const struct qp *qp, uint32_t qpn, const struct ib_request *request)
{
	const struct port *source = port_of_node_at(request->route.slid, request->route.sgid);
	int port;

	if (unlikely(!qpn || qp_number(qp) != qpn || qp->type != QP_UD || !qp_can_receive(qp))) {
		port_count(qp->settings.port, COUNT_RECEIVE_DISCARD);
		return refuse_with(-1, "it is not a UD QP in RTR or beyond");
	}
	port = receiving_port(qp, request);
	if (unlikely(port < 0)) {
		port_count(qp->settings.port, COUNT_RECEIVE_DISCARD);
		return refuse_with(-1, "its port is down, or has another address");
	}
	if (unlikely(source && ports_are_cut(&tables.ports[port], source)))
		return refuse_with(-1, "a partition cuts off its node");
	if (unlikely(request->key != qp->settings.qkey)) {
		port_count((uint32_t)port, COUNT_QKEY_VIOLATION);
		return refuse_with(-1, "its Q_Key is 0x%x, not 0x%x", qp->settings.qkey,
				   request->key);
	}
	return port;
}

static ALWAYS_INLINE void describe(struct completion *wc, uint32_t qpn, int port,
				   const struct ib_request *request)
{
	const struct route *route = &request->route;
	bool infiniband = tables.ports[port].infiniband;

	*wc = (struct completion){ .qpn = qpn, .flags = WC_RECEIVE };
	if (!infiniband || !route->av || route->av->is_global)
		wc->flags |= WC_GRH;
	if (request->flags & REQUEST_IMMEDIATE) {
		wc->flags |= WC_IMMEDIATE;
		wc->immediate = request->immediate;
	}
	wc->flow_tag = qpn == GSI_QPN ? (uint32_t)port : 0;
	completion_set_source(wc, route);
	wc->sl = infiniband		  ? route->sl :
		 gid_is_ipv4(route->dgid) ? SL_ROCE_V2_IPV4 :
					    SL_ROCE_V2_IPV6;
}

static ALWAYS_INLINE void count_from_nodes(struct qp *qp, int port,
					   const struct ib_request *request)
{
	const struct port *source = port_of_node_at(request->route.slid, request->route.sgid);

	if (source && source->node != tables.ports[port].node && qp_number(qp) != GSI_QPN)
		qp->responder.bytes_from_nodes += request->length;
}

static enum verdict accept_datagram(struct qp *qp, uint32_t qpn, const struct ib_request *request)
{
	struct completion wc;
	struct span_list from;
	const struct delivery delivery = {
		.from = from.spans,
		.length = GRH_SIZE + request->length,
		.wc = &wc,
		.solicited = request->flags & REQUEST_SOLICITED,
	};
	int port = admit(qp, qpn, request);
	uint8_t grh[GRH_SIZE];
	enum verdict verdict;

	if (port < 0)
		return VERDICT_DROPPED;
	if (!request->route.grh)
		make_grh(grh, request, tables.ports[port].infiniband);
	join_spans(&from, request->route.grh ?: grh, request);
	describe(&wc, qpn, port, request);
	verdict = deliver_to_qp(qp, &delivery);
	if (!verdict)
		count_from_nodes(qp, port, request);
	return verdict;
}

enum verdict datagram_receive(struct qp *qp, const struct ib_request *request)
{
	return accept_datagram(qp, request->dest_qpn, request);
}

enum verdict datagram_try_short(struct qp *qp, const struct ib_request *request)
{
	alignas(uint64_t) uint8_t message[SHORT_COPY];
	uint32_t length = GRH_SIZE + request->length;
	struct completion wc;
	int port;

	if (length > SHORT_COPY || !qp->rq || qp->rq >= FIRST_SHARED_RQ)
		return VERDICT_BUSY;
	port = admit(qp, request->dest_qpn, request);
	if (unlikely(port < 0))
		return VERDICT_DROPPED;
	make_grh(message, request, tables.ports[port].infiniband);
	describe(&wc, request->dest_qpn, port, request);
	if (unlikely(!memory_copy_short(message + GRH_SIZE, request->spans->pointer,
					request->length) ||
		     !receive_plain(&tables.rqs[qp->rq], &tables.cqs[qp->receive_cq], message,
				    length, &wc, request->flags & REQUEST_SOLICITED)))
		return VERDICT_BUSY;
	traffic_add(&qp->responder.received, true, 1, length);
	count_from_nodes(qp, port, request);
	return VERDICT_DONE;
}

/* The sender has other peers, so it does not wait for a process that is stopped. */
static COLD enum verdict find_busy(const struct qp *qp)
{
	if (!lock_holder_is_stopped(&qp->responder.lock))
		return VERDICT_BUSY;
	port_count(qp->settings.port, COUNT_RECEIVE_DISCARD);
	return refuse_with(VERDICT_DROPPED, "a process that is stopped holds its receive queue");
}

static enum verdict deliver_unicast(uint32_t qpn, const struct ib_request *request)
{
	struct qp *qp = qp_slot(qpn);
	enum verdict verdict;

	if (!lock_take(&qp->responder.lock, LOCK_RESPONDER))
		return find_busy(qp);
	verdict = accept_datagram(qp, qpn, request);
	lock_release(&qp->responder.lock);
	return verdict;
}

static const struct group *group_find(const uint8_t *gid, uint32_t *version)
{
	for (uint32_t i = 0; i < fabric->group_extent; i++) {
		const struct group *group = &tables.groups[i];

		*version = atomic_load_explicit(&group->version, memory_order_acquire);
		if (*version % 2 == 0 && group->extent &&
		    !memcmp(group->gid, gid, sizeof(group->gid)))
			return group;
	}
	return NULL;
}

static enum verdict deliver_multicast(const struct ib_request *request, uint32_t *member)
{
	uint32_t version;
	const struct group *group = group_find(request->route.dgid, &version);

	for (; group && *member < group->extent; ++*member) {
		uint32_t qpn = atomic_load_explicit(&group->members[*member], memory_order_acquire);
		enum verdict verdict;

		if (group->version != version)
			break;
		if (!qpn || (qpn == request->route.source_qpn && qp_slot(qpn)->blocks_loopback &&
			     gid_is_local(request->route.sgid)))
			continue;
		verdict = deliver_unicast(qpn, request);
		if (verdict != VERDICT_DONE && verdict != VERDICT_DROPPED)
			return verdict;
	}
	return VERDICT_DONE;
}

/* Each guest has a QP 1 of its own. The host's ports come first, and share the daemon's. */
static uint32_t gsi_qpn_at(const uint8_t *gid)
{
	for (uint32_t i = 0; !fabric->rail_count && i < fabric->port_count; i++)
		if (port_has_gid(&tables.ports[i], gid))
			return tables.ports[i].of_guest ? tables.ports[i].gsi_qpn : GSI_QPN;
	return GSI_QPN;
}

enum verdict datagram_deliver(const struct ib_request *request, uint32_t *member)
{
	if (request->dest_qpn == MULTICAST_QPN)
		return deliver_multicast(request, member);
	if (unlikely(request->dest_qpn == GSI_QPN))
		return deliver_unicast(gsi_qpn_at(request->route.dgid), request);
	return deliver_unicast(request->dest_qpn, request);
}

static enum verdict deliver_to_wq(struct rq *rq, const struct delivery *delivery)
{
	struct recv_wr receive;
	enum verdict verdict;
	bool survives;

	if (rq->kind != RQ_WORK_QUEUE || rq->state != RQ_READY) {
		port_count(rq->port, COUNT_RECEIVE_DISCARD);
		return VERDICT_DROPPED;
	}
	receive.rq = rq;
	receive.cq = &tables.cqs[rq->cq];
	delivery->wc->qpn = rq_index(rq);
	survives = rq->ring.survives_errors;
	verdict = take_message(&receive, delivery, rq->port, !survives);
	if (!verdict)
		traffic_add(&rq->received, true, 1, delivery->length);
	if (verdict < VERDICT_INVALID_REQUEST)
		return verdict;
	if (fail_receive(&receive, rq_index(rq), verdict) == VERDICT_BUSY)
		return VERDICT_BUSY;
	if (!survives)
		rq_break(rq);
	else if (receive_status(verdict) == WC_LOCAL_LENGTH_ERROR)
		port_count(rq->port, COUNT_OVERSIZE_FRAME);
	return VERDICT_DROPPED;
}

NOINLINE FLATTEN enum verdict frame_deliver(uint32_t doorbell, const struct span *frame,
					    uint32_t length, struct completion *wc)
{
	const struct delivery delivery = {
		.from = frame,
		.length = length,
		.wc = wc,
	};
	bool of_qp = doorbell < FIRST_SHARED_RQ;
	struct qp *qp = qp_slot(doorbell);
	fabric_lock *lock = of_qp ? &qp->responder.lock : &tables.rqs[doorbell].lock;
	enum verdict verdict = VERDICT_DROPPED;

	if (!lock_take(lock, of_qp ? LOCK_RESPONDER : LOCK_RQ))
		return VERDICT_BUSY;
	wc->flags |= WC_RECEIVE | WC_FRAME;
	if (!of_qp) {
		verdict = deliver_to_wq(&tables.rqs[doorbell], &delivery);
	} else if (qp->type == QP_RAW_PACKET && qp_can_receive(qp)) {
		wc->qpn = qp_number(qp);
		verdict = deliver_to_qp(qp, &delivery);
	} else {
		port_count(qp->settings.port, COUNT_RECEIVE_DISCARD);
	}
	lock_release(lock);
	return verdict;
}
