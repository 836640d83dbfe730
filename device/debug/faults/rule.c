// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The fabric's rules: when they fire, and the messages that add, list and clear them. */
#include "device/debug/faults/rule.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/datapath/state/port.h"
#include "device/datapath/state/qp.h"
#include "device/core/pages.h"
#include "device/debug/inspect/acknowledgements.h"
#include "device/debug/strict/strict.h"
#include "device/ports/guests.h"
#include "device/server/server.h"
#include "device/uverbs/context.h"

struct list fault_rules = LIST_INITIALIZER(fault_rules);
static unsigned int rule_count;
static struct timer rehook;

struct fault_site fault_site_of_qp(const struct qp *qp, uint32_t port)
{
	const struct nic_port *nic_port = any_port_from(port);
	uint32_t qpn = qp ? qp_number(qp) : 0;

	return (struct fault_site){
		.nic = nic_port ? nic_port->nic : NULL,
		.port = nic_port,
		.process = qp ? qp->process : 0,
		.qpn = qpn && qpn == tables.ports[port].gsi_qpn ? GSI_QPN : qpn,
	};
}

enum fault_op fault_op_of(enum wr_opcode opcode)
{
	switch (opcode) {
	case WR_SEND:
	case WR_TSO:
		return FAULT_OP_SEND;
	case WR_WRITE:
	case WR_ATOMIC_WRITE:
		return FAULT_OP_WRITE;
	case WR_READ:
		return FAULT_OP_READ;
	case WR_COMPARE_SWAP:
	case WR_FETCH_ADD:
		return FAULT_OP_ATOMIC;
	default:
		return FAULT_OP_OTHER;
	}
}

static const struct session *session_of(const struct fault_site *site)
{
	if (site->session || !site->process)
		return site->session;
	list_for_each(&sessions, struct session, session, link)
		if (session->process_id == site->process)
			return session;
	return NULL;
}

static bool is_process(const struct session *session, const char *name)
{
	char *end;
	long pid = strtol(name, &end, 10);

	if (!session)
		return false;
	if (*end || pid <= 0)
		return !strcmp(session->name, name);
	return (session->pid ?: session->own_pid) == pid;
}

static bool is_node(const struct fault_site *site, uint64_t number)
{
	if (site->nic)
		return site->nic->node->index + 1 == number;
	return site->session && site->session->node + 1 == number;
}

bool fault_aims_at(const struct fault_spec *spec, const struct fault_site *site)
{
	/* Counting the connection manager's packets would shift every nth. */
	if (site->qpn == GSI_QPN && (spec->qp != GSI_QPN || !fault_is_on_packets(spec->kind)))
		return false;
	return (!spec->qp || spec->qp == site->qpn) && (!spec->op || spec->op == site->op) &&
	       (!spec->node || is_node(site, spec->node)) &&
	       (!spec->port || (site->port && site->port->number == spec->port)) &&
	       (!spec->device[0] || (site->nic && !strcmp(site->nic->name, spec->device))) &&
	       (!spec->process[0] || is_process(session_of(site), spec->process));
}

/*
 * Step number `seen` of SplitMix64. Each kind has a sequence of its own, or a drop would take the
 * very packets that a duplicate with the same seed does.
 */
uint64_t rule_random(const struct rule *rule)
{
	uint64_t step = rule->record.seen + ((uint64_t)rule->spec.kind << 56);
	uint64_t bits = rule->spec.seed + step * UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
	return bits ^ (bits >> 31);
}

void rule_spend(struct rule *rule)
{
	rule->record.spent = true;
	timer_arm(&rehook, 0);
}

bool rule_fires(struct rule *rule, const struct fault_site *site)
{
	const struct fault_spec *spec = &rule->spec;
	bool once = spec->nth ||
		    (fault_changes_state(spec->kind) && !spec->every && !spec->probability);
	uint64_t occurrence;

	if (rule->record.spent || !fault_aims_at(spec, site) || ++rule->record.seen <= spec->after)
		return false;
	occurrence = rule->record.seen - spec->after;
	if (occurrence < spec->nth || (spec->every && occurrence % spec->every) ||
	    (spec->probability && rule_random(rule) >> 32 >= spec->probability))
		return false;
	if (++rule->record.fired == (spec->count && !spec->nth ? spec->count : once))
		rule_spend(rule);
	return true;
}

static void update_hooks(struct timer *timer)
{
	bool packets = false, requests = false;

	for_each_rule(rule) {
		/* A spent rule may have left a packet on the emulated link, or a request to fail. */
		packets |= fault_is_on_packets(rule->spec.kind);
		requests |= rule->spec.kind == FAULT_COMPLETE ||
			    (fault_changes_state(rule->spec.kind) && !rule->record.spent);
	}
	faults_watch_packets(packets);
	faults_watch_requests(requests);
	faults_publish_calls();
}

static void remove_rule(struct rule *rule)
{
	injection_withdraw(rule);
	list_remove(&rule->link);
	free(rule);
	rule_count--;
}

void rules_remove_of_run(uint64_t run)
{
	list_for_each_safe(&fault_rules, struct rule, rule, link)
		if (rule->run == run)
			remove_rule(rule);
	update_hooks(NULL);
}

static bool is_device(const char *name)
{
	return nic_named(name) || guest_nic_named(name);
}

static unsigned int most_ports(void)
{
	unsigned int most = 0;

	for_each_port_with_guests(port)
		most = MAX_OF(most, port->number);
	return most;
}

static bool contexts_are_open(void)
{
	for_each_nic(nic)
		if (!list_is_empty(&uverbs_device_of(nic)->contexts))
			return true;
	return false;
}

static void free_rules(struct list *rules)
{
	list_for_each_safe(rules, struct rule, rule, link)
		free(rule);
	list_init(rules);
}

/* Leaves @rules empty if a spec is refused, and says why in @reply. */
static int parse_rules(struct request *request, struct list *rules, struct fault_add_reply *reply)
{
	const struct fault_names names = { fault_call_of, is_device, most_ports(), config.nodes };
	const char *text = request->payload, *end = text + request->payload_length;

	if (end[-1])
		return refuse(request, EINVAL, "a fault's text does not end");
	for (; text < end; text += strlen(text) + 1, reply->refused++) {
		struct rule *rule;

		if (rule_count + reply->refused == FAULT_MAX_RULES)
			return refuse(
				request, ENOSPC,
				"a fabric holds at most %d faults; 'nonic fault clear' makes room",
				FAULT_MAX_RULES);
		rule = calloc(1, sizeof(*rule));
		if (!rule)
			return refuse(request, ENOMEM, "the daemon is out of memory");
		list_append(rules, &rule->link);
		snprintf(rule->record.spec, sizeof(rule->record.spec), "%s", text);
		if (!fault_parse(text, &names, &rule->spec, &reply->objection)) {
			free_rules(rules);
			break;
		}
	}
	return 0;
}

static int handle_add(struct request *request)
{
	static uint32_t last_id;
	struct list parsed = LIST_INITIALIZER(parsed);
	struct fault_add_reply reply = { 0 };
	bool is_for_run = request->fd_count;
	int error = parse_rules(request, &parsed, &reply);

	if (!error && is_for_run)
		error = faults_watch_run(request);
	if (error) {
		free_rules(&parsed);
		return error;
	}
	list_for_each_safe(&parsed, struct rule, rule, link) {
		rule->record.id = ++last_id;
		rule->run = is_for_run ? request->session->id : 0;
		reply.misses_open_contexts |=
			fault_needs_new_context(&rule->spec) && contexts_are_open();
		reply.first_id = reply.first_id ?: last_id;
		list_remove(&rule->link);
		list_append(&fault_rules, &rule->link);
		rule_count++;
		fabric_is_altered = true;
		if (fault_changes_state(rule->spec.kind) && !fault_is_timed(&rule->spec) &&
		    inject_now(rule)) {
			rule->record.fired = 1;
			rule_spend(rule);
		}
	}
	update_hooks(NULL);
	return request_reply(request, &reply, sizeof(reply));
}

static const struct message_handler add_handler = { FAULT_ADD, 1, handle_add };
REGISTRY_ADD(message_handlers, add_handler);

static int handle_list(struct request *request)
{
	for_each_rule(rule) {
		int error = request_reply(request, &rule->record, sizeof(rule->record));

		if (error)
			return error;
	}
	return 0;
}

static const struct message_handler list_handler = { FAULT_LIST, 0, handle_list };
REGISTRY_ADD(message_handlers, list_handler);

static struct rule *rule_with_id(uint32_t id)
{
	for_each_rule(rule)
		if (rule->record.id == id)
			return rule;
	return NULL;
}

static void remove_all(void)
{
	list_for_each_safe(&fault_rules, struct rule, rule, link)
		remove_rule(rule);
}

static int handle_clear(struct request *request)
{
	size_t count = request->payload_length / sizeof(uint32_t);
	const uint32_t *ids = request->payload;

	for (size_t i = 0; i < count; i++)
		if (!rule_with_id(ids[i]))
			return refuse(request, ENOENT, "the fabric has no fault %u", ids[i]);
	for (size_t i = 0; i < count; i++) {
		struct rule *rule = rule_with_id(ids[i]);

		if (rule)
			remove_rule(rule);
	}
	if (!count)
		remove_all();
	update_hooks(NULL);
	return 0;
}

static const struct message_handler clear_handler = { FAULT_CLEAR, 0, handle_clear };
REGISTRY_ADD(message_handlers, clear_handler);

static int start(void)
{
	static const struct uverbs_observer observer = {
		.judge_verb = faults_judge_verb,
		.pinning = strict_check_pinning,
		.deregistering = strict_check_deregistration,
		.wq_was_reset = sites_forget_receives,
		.closing = strict_check_leaks,
		.destroyed = acknowledgements_await_object,
	};

	uverbs_observer = &observer;
	pages_observer = config.strict ? &strict_pages_observer : NULL;
	cm_hook = &faults_cm_hook;
	timer_init(&rehook, update_hooks);
	update_hooks(NULL);
	return faults_make_calls_page();
}

static void stop(void)
{
	faults_end_runs();
	remove_all();
	timer_cancel(&rehook);
	update_hooks(NULL);
}

const struct service fault_service = { start, stop };
