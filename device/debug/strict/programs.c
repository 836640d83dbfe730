// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/debug/strict/programs.h"

#include <stdlib.h>

#include "device/config/config.h"
#include "device/datapath/memory/memory.h"
#include "device/datapath/memory/resources.h"
#include "ipc/strict_calls.h"
#include "util/clock.h"

#define CERTAIN_STALLS 8
#define FIRST_STALL_NS (64 * NS_PER_MS) /* each of those is half as long as the last */
#define STALL_ODDS 8
#define LONGEST_LATER_STALL_NS (400 * NS_PER_US)

#define FIRST_READ_PATIENCE_NS NS_PER_S
#define FIRST_SEND_PATIENCE_NS (250 * NS_PER_MS)

static struct program *programs[FABRIC_PROCESSES];

/* A freed block's record starts with its interval. */
void program_put(struct program *program)
{
	if (!program || --program->references)
		return;
	while (program->freed_blocks) {
		struct interval *block = program->freed_blocks;

		program->freed_blocks = interval_remove(block, block);
		free(block);
	}
	free(program);
}

struct program *program_of(uint32_t process)
{
	struct program **slot = &programs[process_slot(process)];

	if (*slot && (*slot)->process == process)
		return *slot;
	/* A QP can outlive the process that created it, whose slot must not be taken back. */
	if (*slot && process_is_alive((*slot)->process))
		return NULL;
	program_put(*slot);
	*slot = malloc(sizeof(**slot));
	if (!*slot)
		return NULL;
	**slot = (struct program){ .process = process,
				   .references = 1,
				   .read_patience = FIRST_READ_PATIENCE_NS,
				   .send_patience = FIRST_SEND_PATIENCE_NS };
	list_init(&(*slot)->parked);
	return *slot;
}

struct program *program_hold(uint32_t process)
{
	struct program *program = program_of(process);

	if (program)
		program->references++;
	return program;
}

void program_wish_inline_sources(struct program *program, bool wanted)
{
	if (program->wishes.address && program->tells_inline_sources != wanted)
		location_store32(&program->wishes, offsetof(struct strict_wishes, inline_sources),
				 wanted);
	program->tells_inline_sources = wanted;
}

uint64_t program_stall(struct program *program, enum race race, uint64_t occasion)
{
	uint64_t dice = mix_bits(mix_bits((uint64_t)config.seed * RACES + race) + occasion);

	if (program->stalls[race] < CERTAIN_STALLS)
		return FIRST_STALL_NS >> program->stalls[race]++;
	return dice % STALL_ODDS ? 0 : 1 + dice / STALL_ODDS % LONGEST_LATER_STALL_NS;
}
