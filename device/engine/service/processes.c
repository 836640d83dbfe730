/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The address spaces of the fabric, and clearing up after one that died inside the engine. */
#include <string.h>

#include "device/engine/completion.h"
#include "device/engine/journal.h"
#include "device/engine/link.h"
#include "device/engine/resources.h"
#include "device/engine/service/service.h"
#include "util/process_stat.h"

static struct pool pool = { .extent = 1, .limit = FABRIC_PROCESSES };
static int descriptors[FABRIC_PROCESSES][2];

int engine_add_process(int memory_fd, int socket, uint32_t *id)
{
	struct process *process;

	*id = pool_take_id(&pool);
	if (!*id)
		return ENOMEM;
	process = &fabric->processes[id_slot(*id)];
	descriptors[id_slot(*id)][0] = memory_fd;
	descriptors[id_slot(*id)][1] = socket;
	peer_install(*id, memory_fd, socket);
	process->has_engine = false;
	process->first_free_deferring = 0;
	process->id = *id;
	return 0;
}

static pid_t pid_of(uint32_t id)
{
	struct peer *peer = peer_get(id);
	pid_t pid = peer ? peer->pid : 0;

	if (peer)
		peer_put(peer);
	return pid;
}

bool engine_may_have_stopped_thread(void)
{
	for (uint32_t i = 0; i < fabric->thread_extent; i++) {
		uint32_t process = fabric->threads[i].process;
		pid_t pid;

		if (!process || process == caller.process || !fabric->threads[i].epoch)
			continue;
		pid = pid_of(process);
		if (!pid || read_process_stat(pid).stopped)
			return true;
	}
	return false;
}

int process_descriptors(uint32_t id, int fds[2])
{
	if (id_slot(id) >= FABRIC_PROCESSES || !process_is_alive(id) ||
	    descriptors[id_slot(id)][0] < 0)
		return ESRCH;
	memcpy(fds, descriptors[id_slot(id)], sizeof(descriptors[0]));
	return 0;
}

static void redo_journal(struct journal *journal)
{
	struct span word = {
		.address = journal->word.address,
		.length = sizeof(journal->word_value),
		.process = journal->word.process,
	};

	journal->staged = MIN_OF(journal->committed, JOURNAL_STORES);
	if (journal->staged && word.process) {
		if (word.process == caller.process)
			word.pointer = (uint8_t *)(uintptr_t)word.address;
		memory_scatter(&word, 0, &journal->word_value, word.length);
	}
	if (journal->staged && journal->stamp_cq)
		cq_stamp(&fabric->cqs[journal->stamp_cq], journal->stamp_position);
	journal_apply(journal);
	journal->word.process = 0;
}

static void free_locks(struct engine_thread *thread, uint32_t process)
{
	for (int kind = LOCK_KINDS - 1; kind >= 0; kind--) {
		uint32_t offset = atomic_exchange(&thread->held[kind], 0);
		fabric_lock *lock = (fabric_lock *)((char *)fabric + offset);

		if (!offset || *lock != process)
			continue;
		if (kind == LOCK_CQ)
			cq_recover(container_of(lock, struct cq, lock), process);
		else if (kind == LOCK_REQUESTER)
			qp_recover(container_of(lock, struct qp, requester.lock));
		else if (kind == LOCK_RESPONDER)
			qp_recover(container_of(lock, struct qp, responder.lock));
		else if (kind == LOCK_RQ)
			attention_call(rq_index(container_of(lock, struct rq, lock)), AT_ONCE);
		lock_release(lock);
	}
}

void engine_remove_process(uint32_t id)
{
	struct process *process = &fabric->processes[id_slot(id)];
	struct engine_thread *threads = fabric->threads;
	uint32_t extent = fabric->thread_extent;
	bool was_inside = false;

	process->id = 0;
	/* A lock names only its process, so every thread's journal comes before any lock. */
	for (uint32_t i = 0; i < extent; i++)
		if (threads[i].process == id)
			redo_journal(&threads[i].journal);
	for (uint32_t i = 0; i < extent; i++) {
		if (threads[i].process != id)
			continue;
		free_locks(&threads[i], id);
		was_inside |= atomic_exchange(&threads[i].epoch, 0) != 0;
		threads[i].process = 0;
	}
	if (was_inside) {
		scheduler_rescan();
		link_doubt_holders();
	}

	for (uint32_t word = atomic_exchange(&process->deferring_words, 0); word--;) {
		process->deferring[word] = 0;
		for (uint32_t bit = 0; bit < 64; bit++)
			process->deferring_cq[word * 64 + bit] = 0;
	}
	pool_return(&pool, id_slot(id));
	fabric->retired++;
}
