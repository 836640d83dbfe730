// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the call stack in a copy of a thread's registers and stack, with libdw. */
#include <elfutils/libdwfl.h>
#include <string.h>

#include "ipc/thread_snapshot.h"
#include "tools/reporter/finding.h"

#define ONLY_THREAD 1

struct unwinding {
	const struct thread_snapshot *snapshot;
	Dwfl *space;
	struct stack *stack;
	unsigned int depth;
};

static pid_t next_thread(Dwfl *space, void *unwinding, void **thread)
{
	bool is_first = !*thread;

	*thread = unwinding;
	return is_first ? ONLY_THREAD : 0;
}

static bool read_word(Dwfl *space, Dwarf_Addr address, Dwarf_Word *word, void *argument)
{
	const struct thread_snapshot *snapshot = ((struct unwinding *)argument)->snapshot;
	uint64_t top = snapshot->registers[REGISTER_SP];

	if (!range_within(address, sizeof(*word), top, snapshot->stack_size))
		return false;
	memcpy(word, snapshot->stack + (address - top), sizeof(*word));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
	const struct thread_snapshot *snapshot = ((struct unwinding *)argument)->snapshot;

	return dwfl_thread_state_registers(thread, 0, SNAPSHOT_REGISTERS, snapshot->registers);
}

/* Files are opened only as their code is met, since a process maps devices and data too. */
static void load_file(const struct unwinding *unwinding, const struct snapshot_mapping *code)
{
	const struct snapshot_mapping *mapping = NULL, *first = code;

	if (dwfl_addrmodule(unwinding->space, code->start))
		return;
	while (mapping != code) {
		mapping = snapshot_next_mapping(unwinding->snapshot, mapping);
		if (!mapping->offset && !strcmp(mapping->path, code->path))
			first = mapping;
	}
	dwfl_report_begin_add(unwinding->space);
	dwfl_report_elf(unwinding->space, code->path, code->path, -1, first->start, false);
	dwfl_report_end(unwinding->space, NULL, NULL);
}

/* @next is the address after the instruction. False if that lies in no file. */
static bool add_instruction(struct unwinding *unwinding, uint64_t next)
{
	const struct snapshot_mapping *code = snapshot_mapping_at(unwinding->snapshot, next - 1);

	if (!code)
		return false;
	load_file(unwinding, code);
	symbols_add_frames(unwinding->stack, code->path, next - 1 - code->start + code->offset);
	return true;
}

static int take_frame(Dwfl_Frame *frame, void *argument)
{
	struct unwinding *unwinding = argument;
	Dwarf_Addr next;

	if (!unwinding->depth++)
		return DWARF_CB_OK;
	return unwinding->depth <= CONTROL_MAX_FRAMES && dwfl_frame_pc(frame, &next, NULL) &&
			       add_instruction(unwinding, next) ?
		       DWARF_CB_OK :
		       DWARF_CB_ABORT;
}

void unwind_snapshot(struct stack *stack, const struct thread_snapshot *snapshot)
{
	static const Dwfl_Thread_Callbacks thread = { .next_thread = next_thread,
						      .memory_read = read_word,
						      .set_initial_registers = set_registers };
	struct unwinding unwinding = { snapshot, symbols_new_space(), stack };

	/* libdw learns the architecture from the first frame's file. */
	if (add_instruction(&unwinding, snapshot->registers[REGISTER_IP]) &&
	    dwfl_attach_state(unwinding.space, NULL, ONLY_THREAD, &thread, &unwinding))
		dwfl_getthread_frames(unwinding.space, ONLY_THREAD, take_frame, &unwinding);
	dwfl_end(unwinding.space);
}
