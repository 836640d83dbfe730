// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Where strict mode's findings go. The daemon sends each at once to the reporter of the `nonic run`
 * that the process descends from: the program may be about to hang on its bug, or may have gone
 * already. The reporter symbolises and prints, which would block the daemon.
 */
#include "device/debug/strict/findings.h"

#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device/config/config.h"
#include "device/debug/strict/strict.h"
#include "device/server/call_stack.h"
#include "device/server/request.h"
#include "device/server/server.h"
#include "ipc/thread_snapshot.h"
#include "util/process_stat.h"

/* Two findings are the same if these are equal. */
struct finding_identity {
	const struct call_stack *stacks[FINDING_MAX_SITES];
	uint64_t rule;
	uint64_t text_hash; /* only where no stack is known */
	uint64_t session; /* only in the log, which has no runs to tell apart */
};

struct occurrences {
	struct finding_identity identity;
	uint32_t number;
	uint64_t count;
};

struct finding {
	struct finding_identity identity;
	struct finding_record record;
	const struct site *sites[FINDING_MAX_SITES];
	uint64_t session;
};

struct run {
	struct list link;
	struct watch life, reporter;
	uint64_t session;
	pid_t pid;
	uint64_t *descendants; /* the ids of their sessions */
	size_t descendant_count;
	void *seen; /* a tree of struct occurrences */
	uint32_t seen_count;
	/* All that the reporter is to read, of which it has `sent`. */
	FILE *stream;
	char *bytes;
	size_t size, sent;
	bool is_complete, has_had_notice;
};

static struct list runs = LIST_INITIALIZER(runs);
static void *logged; /* a tree of struct occurrences */

static void free_run(struct run *run)
{
	watch_stop(&run->reporter);
	close(run->reporter.fd);
	if (!run->is_complete) {
		watch_stop(&run->life);
		close(run->life.fd);
	}
	list_remove(&run->link);
	fclose(run->stream);
	free(run->bytes);
	tdestroy(run->seen, free);
	free(run->descendants);
	free(run);
}

/* May free @run. A reporter that finds its stream cut short fails the run. */
static void send_backlog(struct run *run)
{
	ssize_t sent = 0;

	if (fflush(run->stream) || ferror(run->stream)) {
		free_run(run);
		return;
	}
	if (run->sent < run->size)
		sent = send(run->reporter.fd, run->bytes + run->sent, run->size - run->sent,
			    MSG_DONTWAIT | MSG_NOSIGNAL);
	run->sent += (size_t)MAX_OF(sent, 0);
	if ((sent < 0 && errno != EAGAIN) || (run->is_complete && run->sent == run->size))
		free_run(run);
	else
		watch_change(&run->reporter, run->sent < run->size ? EPOLLOUT : 0);
}

static void reporter_ready(struct watch *watch, uint32_t events)
{
	struct run *run = container_of(watch, struct run, reporter);

	if (events & (EPOLLHUP | EPOLLERR))
		free_run(run);
	else
		send_backlog(run);
}

static void write_count(const void *node, VISIT visit, void *stream)
{
	const struct occurrences *seen = *(struct occurrences *const *)node;
	const struct finding_record record = { FINDING_COUNT, seen->number, seen->count };

	if ((visit == postorder || visit == leaf) && seen->count > 1)
		fwrite(&record, sizeof(record), 1, stream);
}

static void complete(struct run *run)
{
	const struct finding_record record = { FINDINGS_COMPLETE };

	twalk_r(run->seen, write_count, run->stream);
	fwrite(&record, sizeof(record), 1, run->stream);
	watch_stop(&run->life);
	close(run->life.fd);
	run->is_complete = true;
	send_backlog(run);
}

static void run_has_gone(struct watch *life, uint32_t events)
{
	complete(container_of(life, struct run, life));
}

static int watch_run(struct run *run, const int fds[2])
{
	int error = watch_start(&run->reporter, fds[0], 0, reporter_ready);

	if (error)
		return error;
	error = watch_start(&run->life, fds[1], EPOLLIN, run_has_gone);
	if (error)
		watch_stop(&run->reporter);
	return error;
}

static int handle_begin(struct request *request)
{
	struct run *run;

	if (request->fd_count != 2)
		return refuse(request, EINVAL, "a strict run brings two descriptors");
	run = calloc(1, sizeof(*run));
	if (!run)
		goto fail;
	run->stream = open_memstream(&run->bytes, &run->size);
	if (!run->stream)
		goto free_run;
	if (watch_run(run, request->fds))
		goto close_stream;
	run->session = request->session->id;
	run->pid = request->session->pid;
	request->fds[0] = request->fds[1] = -1;
	list_append(&runs, &run->link);
	return 0;

close_stream:
	fclose(run->stream);
	free(run->bytes);
free_run:
	free(run);
fail:
	return refuse(request, ENOMEM, "the daemon cannot watch another run");
}

static const struct message_handler begin_handler = { FINDINGS_BEGIN, 0, handle_begin };
REGISTRY_ADD(message_handlers, begin_handler);

static int handle_end(struct request *request)
{
	list_for_each(&runs, struct run, run, link) {
		if (run->session == request->session->id && !run->is_complete) {
			complete(run);
			return 0;
		}
	}
	return refuse(request, EINVAL, "this run's findings are lost, as its reporter has gone");
}

static const struct message_handler end_handler = { FINDINGS_END, 0, handle_end };
REGISTRY_ADD(message_handlers, end_handler);

static void adopt(struct run *run, const struct session *session)
{
	uint64_t *grown = reallocarray(run->descendants, run->descendant_count + 1, sizeof(*grown));

	if (grown) {
		run->descendants = grown;
		grown[run->descendant_count++] = session->id;
	}
}

/* Ancestry is known only while the process lives. */
static int session_opened(struct session *session)
{
	for (pid_t pid = config.strict ? session->pid : 0; pid > 0;
	     pid = read_process_stat(pid).parent)
		list_for_each(&runs, struct run, run, link)
			if (run->pid == pid)
				adopt(run, session);
	return 0;
}

static bool descends_from(uint64_t session, const struct run *run)
{
	for (size_t i = 0; i < run->descendant_count; i++)
		if (run->descendants[i] == session)
			return true;
	return false;
}

static int compare_identities(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct finding_identity));
}

/* Counts an occurrence, and says if it is the first. With no memory, each is. */
static bool is_new(void **seen, const struct finding_identity *identity, uint32_t number)
{
	struct occurrences **found = tfind(identity, seen, compare_identities), *first;

	if (found) {
		(*found)->count++;
		return false;
	}
	first = malloc(sizeof(*first));
	if (first) {
		*first = (struct occurrences){ *identity, number, 1 };
		if (!tsearch(first, seen, compare_identities))
			free(first);
	}
	return true;
}

static void write_site(FILE *stream, const struct site *site)
{
	struct site_record record = { site->stack ? (uint32_t)site->stack->depth : 0, site->pid };

	memcpy(record.program, site->program, sizeof(record.program));
	memcpy(record.what, site->what, sizeof(record.what));
	if (site->snapshot) {
		record.depth = 0;
		record.snapshot_size = (uint32_t)site->snapshot->size;
	}
	fwrite(&record, sizeof(record), 1, stream);
	if (site->snapshot)
		fwrite(site->snapshot, record.snapshot_size, 1, stream);
	for (size_t i = 0; i < record.depth; i++) {
		const struct call_frame *frame = &site->stack->frames[i];

		fwrite(&(struct frame_record){ frame->offset, strlen(frame->module) },
		       sizeof(struct frame_record), 1, stream);
		fputs(frame->module, stream);
	}
}

static void tell(struct run *run, const struct finding *finding)
{
	if (run->is_complete || !is_new(&run->seen, &finding->identity, run->seen_count))
		return;
	run->seen_count++;
	fwrite(&finding->record, sizeof(finding->record), 1, run->stream);
	for (size_t i = 0; i < finding->record.site_count; i++)
		write_site(run->stream, finding->sites[i]);
	send_backlog(run);
}

/* For the programs of `nonic env`, which have no reporter. */
static void write_to_log(const struct finding *finding)
{
	const struct finding_record *record = &finding->record;
	struct finding_identity identity = finding->identity;
	char line[sizeof(record->text) + 64];

	identity.session = finding->session;
	if (!is_new(&logged, &identity, 0))
		return;
	snprintf(line, sizeof(line), "%s[%d]: %s", record->program, record->pid, record->text);
	for (char *at = line; *at; at++)
		if ((unsigned char)*at < ' ' || (unsigned char)*at > '~')
			*at = '?';
	daemon_log("strict: %s", line);
}

static void take_sites(struct finding *finding, const struct sites *sites)
{
	struct finding_record *record = &finding->record;

	for (const struct site *site = sites->at; site < sites->at + FINDING_MAX_SITES; site++) {
		if (!finding->session && site->session) {
			finding->session = site->session;
			record->pid = site->pid;
			memcpy(record->program, site->program, sizeof(record->program));
		}
		if (!site->stack)
			continue;
		finding->identity.stacks[record->site_count] = site->stack;
		finding->sites[record->site_count++] = site;
	}
}

void strict_report(enum strict_rule_id rule, const struct sites *sites, const char *format, ...)
{
	struct finding finding = {
		.identity.rule = rule,
		.record = { .type = FINDING_NEW, .rule = rule, .program = "unknown" },
	};
	bool is_claimed = false;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding.record.text, sizeof(finding.record.text), format, arguments);
	va_end(arguments);
	take_sites(&finding, sites);
	for (const char *at = finding.record.text; !finding.record.site_count && *at; at++)
		finding.identity.text_hash = mix_bits(finding.identity.text_hash + (uint8_t)*at);

	write_to_log(&finding);
	list_for_each(&runs, struct run, run, link)
		is_claimed |= descends_from(finding.session, run);
	list_for_each_safe(&runs, struct run, run, link)
		if (!is_claimed || descends_from(finding.session, run))
			tell(run, &finding);
}

void strict_notice(const struct session *session, const char *format, ...)
{
	struct finding notice = { .identity.rule = STRICT_RULES, .record.type = FINDINGS_NOTICE };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(notice.record.text, sizeof(notice.record.text), format, arguments);
	va_end(arguments);
	take_sites(&notice, SITES(site_of_process(session)));
	write_to_log(&notice);
	list_for_each_safe(&runs, struct run, run, link) {
		if (run->is_complete || run->has_had_notice || !descends_from(session->id, run))
			continue;
		run->has_had_notice = true;
		fwrite(&notice.record, sizeof(notice.record), 1, run->stream);
		send_backlog(run);
	}
}

static void forget_logged(void)
{
	tdestroy(logged, free);
	logged = NULL;
}

static void session_closed(struct session *session)
{
	stale_note_exit(session);
	if (list_is_empty(&sessions))
		forget_logged();
}

static int start(void)
{
	call_stacks_wanted = config.strict;
	return 0;
}

static void stop(void)
{
	list_for_each_safe(&runs, struct run, run, link)
		free_run(run);
	forget_logged();
}

const struct service strict_service = { start, stop, session_opened, session_closed };
