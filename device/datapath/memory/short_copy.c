// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/datapath/memory/short_copy.h"

#ifdef MOVE_OR_GOTO

/* The linker gathers the table, and names its ends. */
extern const struct guarded_move guarded_moves[] __asm__("__start_nonic_guarded_moves")
	__attribute__((visibility("hidden")));
extern const struct guarded_move guarded_moves_end[] __asm__("__stop_nonic_guarded_moves")
	__attribute__((visibility("hidden")));

static greg_t address_in(const int32_t *field)
{
	return (greg_t)field + *field;
}

bool short_copy_catch_fault(ucontext_t *context)
{
	greg_t *next = &context->uc_mcontext.gregs[REG_RIP];

	for (const struct guarded_move *move = guarded_moves; move < guarded_moves_end; move++) {
		if (*next == address_in(&move->load) || *next == address_in(&move->store)) {
			*next = address_in(&move->on_fault);
			return true;
		}
	}
	return false;
}

#endif
