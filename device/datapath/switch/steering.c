// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A port's receive side: flows, RSS, and the offloads that a completion reports. */
#include <endian.h>

#include "device/datapath/ethernet/offload.h"
#include "device/datapath/switch/switch.h"

static bool matches(const struct flow_match *match, const union frame_key *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(key->words); i++)
		if ((key->words[i] & match->mask.words[i]) != match->value.words[i])
			return false;
	return true;
}

static void describe(struct frame_context *context, struct completion *wc)
{
	if (!context->verified) {
		context->checksums = checksum_verify(&context->frame);
		context->verified = true;
	}
	wc->frame.flags = (context->frame.key.layers & ~FRAME_VLAN) | context->checksums;
	if (context->checksums == (FRAME_L3_OK | FRAME_L4_OK))
		wc->flags = WC_CHECKSUM_OK;
}

/* Returns the doorbell of the WQ that the frame's hash picks. */
static uint32_t spread(const struct rss_context *rss, const struct frame *frame,
		       struct completion *wc)
{
	struct rss_hash hash = rss_hash(&rss->hasher, &frame->key);

	wc->frame.rss_hash = hash.value;
	wc->frame.hash_fields = hash.fields;
	return rss->doorbells[hash.fields ? hash.value & (rss->entries - 1) : rss->unhashed_entry];
}

static enum verdict deliver_stripped(const struct frame *frame, uint32_t doorbell,
				     struct completion *wc)
{
	const uint32_t rest = MACS_SIZE + VLAN_TAG_SIZE;
	const struct span spans[] = {
		span_of_buffer(frame->bytes, MACS_SIZE),
		span_of_buffer(frame->bytes + rest, frame->length - rest),
	};

	wc->frame.flags |= FRAME_VLAN;
	wc->frame.cvlan = be16toh(frame->key.vlan);
	return frame_deliver(doorbell, spans, frame->length - VLAN_TAG_SIZE, wc);
}

static enum verdict deliver(struct frame_context *context, const struct flow_rule *rule)
{
	const struct frame *frame = &context->frame;
	struct span whole = span_of_buffer(frame->bytes, frame->length);
	struct completion wc = { .flow_tag = rule->tag };
	uint32_t doorbell = rule->target.doorbell;

	if (rule->target.rss)
		doorbell = spread(&ethernet_tables()->rss[rule->target.rss], frame, &wc);
	if (!doorbell)
		return VERDICT_DROPPED;
	describe(context, &wc);
	if (frame_has_cvlan(frame) &&
	    atomic_load_explicit(&tables.rqs[doorbell].strips_vlan, memory_order_relaxed))
		return deliver_stripped(frame, doorbell, &wc);
	/* Only its CQE tells of a frame, and ordering its bytes would double the system call's cost. */
	whole.in_any_order = true;
	return frame_deliver(doorbell, &whole, frame->length, &wc);
}

/* Equal flows to one target are neighbours, and the target gets one copy. */
static bool repeats(const struct flow *flow, const struct flow *previous)
{
	return previous && previous->group == flow->group &&
	       flow_targets_equal(previous->rule.target, flow->rule.target);
}

static enum verdict act(struct frame_context *context, struct flow *flow,
			const struct flow *previous)
{
	context->wanted = true;
	if (!frame_step(context))
		return VERDICT_DONE;
	if (!repeats(flow, previous)) {
		enum verdict verdict = deliver(context, &flow->rule);

		if (verdict == VERDICT_BUSY || verdict == VERDICT_UNREACHABLE)
			return verdict;
	}
	if (flow->rule.counts) {
		atomic_fetch_add_explicit(&flow->packets, 1, memory_order_relaxed);
		atomic_fetch_add_explicit(&flow->bytes, context->frame.length,
					  memory_order_relaxed);
	}
	frame_step_done(context);
	return VERDICT_DONE;
}

NOINLINE FLATTEN enum verdict steer(struct frame_context *context, uint32_t port,
				    enum flow_kind last_kind)
{
	const struct flow *previous = NULL;
	bool trapped = false;

	for (struct flow *flow = flow_at(&ethernet_tables()->first_flow[port]); flow;
	     flow = flow_at(&flow->next)) {
		enum verdict verdict;

		if (flow->rule.kind > last_kind || (trapped && flow->group != previous->group))
			break;
		if (!matches(&flow->rule.match, &context->frame.key))
			continue;
		verdict = act(context, flow, previous);
		if (verdict != VERDICT_DONE)
			return verdict;
		trapped |= !flow->rule.passes_on;
		previous = flow;
	}
	return VERDICT_DONE;
}
