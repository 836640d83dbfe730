// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "preload/fault_handler.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "preload/next.h"

DECLARE_NEXT(sigaction);
DECLARE_NEXT(signal);
DECLARE_NEXT(sigprocmask);
DECLARE_NEXT(pthread_sigmask);

static bool (*_Atomic claim_fault)(void *address, ucontext_t *context);

/* What the program believes to be installed. A change goes to a fresh slot, so no handler tears. */
static struct sigaction actions[8];
static atomic_uint actions_used;
static const struct sigaction *_Atomic program_action;

static void remember_action(const struct sigaction *action)
{
	struct sigaction *slot = &actions[actions_used++ % ARRAY_SIZE(actions)];

	*slot = *action;
	program_action = slot;
}

static void pass_to_program(int number, siginfo_t *info, void *context)
{
	static const struct sigaction fatal = { .sa_handler = SIG_DFL };
	struct sigaction action = *program_action;
	bool was_sent = info->si_code <= 0;

	if (action.sa_handler == SIG_IGN && was_sent)
		return;
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
		/* A fault repeats by itself, and then dumps the program's own registers. */
		NEXT(sigaction)(number, &fatal, NULL);
		if (was_sent)
			raise(number);
		return;
	}
	if (action.sa_flags & SA_RESETHAND)
		remember_action(&fatal);
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(number, info, context);
	else
		action.sa_handler(number);
}

static void handle_fault(int number, siginfo_t *info, void *context)
{
	if (info->si_code != SEGV_ACCERR || !claim_fault(info->si_addr, context))
		pass_to_program(number, info, context);
}

/* With the program's mask and flags, so that the kernel prepares for its handler as it asked. */
static int stand_in_for(const struct sigaction *action)
{
	struct sigaction ours = *action;

	remember_action(action);
	ours.sa_sigaction = handle_fault;
	ours.sa_flags = (int)(action->sa_flags & ~SA_RESETHAND) | SA_SIGINFO;
	return NEXT(sigaction)(SIGSEGV, &ours, NULL);
}

int fault_handler_install(bool (*claim)(void *address, ucontext_t *context))
{
	struct sigaction current;
	sigset_t faults;

	if (!atomic_exchange(&claim_fault, claim) &&
	    (NEXT(sigaction)(SIGSEGV, NULL, &current) || stand_in_for(&current)))
		return errno;
	sigemptyset(&faults);
	sigaddset(&faults, SIGSEGV);
	return NEXT(pthread_sigmask)(SIG_UNBLOCK, &faults, NULL);
}

/* A fault while SIGSEGV is blocked kills the process, whatever its handler. */
static const sigset_t *sparing_faults(const sigset_t *set, sigset_t *copy)
{
	if (!set || !program_action)
		return set;
	*copy = *set;
	sigdelset(copy, SIGSEGV);
	return copy;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	struct sigaction previous;

	if (number != SIGSEGV || !program_action)
		return NEXT(sigaction)(number, action, old);
	previous = *program_action;
	if (action && stand_in_for(action))
		return -1;
	if (old)
		*old = previous;
	return 0;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART }, old;

	if (number != SIGSEGV || !program_action || handler == SIG_ERR)
		return NEXT(signal)(number, handler);
	return sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	sigset_t copy;

	return NEXT(sigprocmask)(how, how == SIG_UNBLOCK ? set : sparing_faults(set, &copy), old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
	sigset_t copy;

	return NEXT(pthread_sigmask)(how, how == SIG_UNBLOCK ? set : sparing_faults(set, &copy),
				     old);
}
