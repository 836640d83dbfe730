/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A SIGSEGV handler that stays in front of the program's own. Until it is
 * installed, the hooks on libc's signal functions only pass their calls on.
 */
#ifndef NONIC_PRELOAD_FAULT_HANDLER_H
#define NONIC_PRELOAD_FAULT_HANDLER_H

#include <stdbool.h>
#include <ucontext.h>

/*
 * @claim sees each fault first, and returns false to leave it to the program.
 * There is one for the life of the process; a second call changes nothing.
 */
int fault_handler_install(bool (*claim)(void *address, ucontext_t *context));

#endif
