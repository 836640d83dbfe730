# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A small-SEND ping-pong makes no system call per message.
# test: quick serial
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"
require strace ibv_rc_pingpong
strace -o /dev/null true || skip "ptrace is not allowed here"

# A poller that has waited long yields its CPU. That depends on the machine's load, not on messages.
system_calls() {
	rm -f trace.*
	client_server nonic run -- strace -ff -o trace -e 'trace=!sched_yield' \
		ibv_rc_pingpong -g 0 -s "$1" -n "$2"
	cat trace.* | wc -l
}

for size in 8 1000; do
	few=$(system_calls "$size" 10)
	many=$(system_calls "$size" 5010)
	echo "$size bytes: $few system calls for 20 messages, $many for 10,020"
	((many - few < 100)) || fail "messages of $size bytes make system calls"
done
