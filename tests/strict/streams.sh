# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A correct stream gets no finding, though the daemon runs its requests while their poster notes more.
# test: quick
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

export NONIC_TEST_WRAPPER=env

# The runs compete for the CPUs, which makes the daemons fall behind their programs.
case_side_by_side() {
	local fabric pids=()

	for fabric in first second third; do
		nonic run --fabric $fabric --model mlx5 --strict --unlimited-memlock -- \
			behaviour --brief 'send/stream_in_both_*' >$fabric.log 2>&1 &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || fail "a run failed:"$'\n'"$(cat ./*.log)"
	done
}

run_cases "$@"
