# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# --strict names a use of data that has yet to come, and says when it cannot.
# test: quick
# test: slow name=hns -- --model hns reads flags twins
# test: slow name=mana -- --model mana reads flags twins
# test: slow name=mlx5 -- --model mlx5 reads flags twins
program=early_uses
. "$NONIC_SOURCE_DIR/tests/strict/common.sh"

# loads_in FUNCTION CALLER: the innermost frames, of the load and of the post, that are the program's.
loads_in() {
	python3 -c 'import json, sys
load, post = next(f for f in json.load(sys.stdin) if f["rule"] != "leak")["stacks"][:2]
own = [f["function"] for f in load["frames"] if f["line"] and f["module"].endswith("early_uses")]
print(load["what"], *own[:len(sys.argv) - 1], post["what"].rstrip(" 0123456789"), sep=", ")' \
		"$@" <found.json >stacks
	expect_match stacks "^the buffer was read$(printf ', %s' "$@"), the send request was posted to QP$"
}

case_reads() {
	local early='1000 bytes at 0x[0-9a-f]+, was read before its completion'

	need_watchpoints
	finds reads_early read-buffer-used "a READ on QP [0-9]+, $early"
	loads_in peek make_reads_early
	finds compares_early read-buffer-used "$early"
	loads_in make_compares_early
	finds reads_early_once read-buffer-used "$early"
	warns peeks_and_then_reads_the_middle early-load "$early"
	finds hands_over_early read-buffer-used "$early"
	loads_in peek consume
	[[ $model == mana ]] || finds takes_a_ticket_early read-buffer-used ', 8 bytes at'
	reports 1 read-buffer-used early_uses early_uses/dies_of_reading_early
	loads_in peek dies_of_reading_early
}

case_flags() {
	need_watchpoints
	finds trusts_a_flag flag-overtakes-data \
		'a SEND on QP [0-9]+ has overtaken a WRITE on QP [0-9]+, and the target has read the 1000 bytes'
	loads_in peek make_trusts_a_flag
	expect_match output 'the flag was posted to QP [0-9]+ by early_uses\[[0-9]+\] here:'
	warns trusts_a_flag_in_every_round early-load 'a WRITE on QP [0-9]+ has overtaken'
	warns samples_a_table_after_each_flag early-load 'a SEND on QP [0-9]+ has overtaken'
}

case_twins() {
	twins_are_silent
}

case_denied() {
	local notice='no watchpoints, so a load of data that has yet to come gets no finding: '

	deny_perf nonic doctor >output || :
	expect_match output '^warning +watchpoints +--strict cannot name'
	strict=(deny_perf "${strict[@]}" --private)
	reports 0 '' early_uses 'early_uses/reads_early' 'early_uses/trusts_a_flag'
	expect_equal "$(grep -c "$notice" output)" 1
	finds forwards_after_a_flag flag-overtakes-data 'the target has sent on the 1000 bytes'
	finds forwards_inline_after_a_flag flag-overtakes-data 'the target has sent on the 1000 bytes'
}

case_under_a_debugger() {
	require strace
	reports 0 '' strace -f -o /dev/null -e trace=none early_uses early_uses/reads_early
	expect_match output 'no watchpoints, .*: the debug registers are left to its debugger'
}

run_cases "$@"
