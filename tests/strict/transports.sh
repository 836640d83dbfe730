# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The mistakes that apply to DC and to EFA's SRD are named there too, and their twins are not.
# test: slow
. "$NONIC_SOURCE_DIR/tests/strict/common.sh"

# on MODEL BINARY
on() {
	strict=(nonic run --model "$1" --strict)
	binary=$2
}

# pairs FILE RULE CASE...
pairs() {
	local name

	program=$1
	for name in "${@:3}"; do
		finds "$name" "$2" "rule $2:"
		reports 0 '' "$binary" --brief "$program/${name}_twin"
		expect_match output 'passed: [1-9]'
	done
}

# Debian 12's libefa has no WRITE. conda-forge's Open MPI brings the newest.
on_efa_with_writes() {
	[[ -e $NONIC_BUILD_DIR/conda/openmpi.done ]] || skip "conda-forge's openmpi is not installed"
	mkdir lib
	cp -a "$NONIC_BUILD_DIR"/conda/openmpi/lib/lib{ibverbs,efa,nl-3,nl-route-3}.so.* lib
	export LD_LIBRARY_PATH=$PWD/lib
	on efa srd_mistakes
}

case_dc() {
	on mlx5 dc_mistakes
	pairs mistakes missing-fence forwards_what_it_reads overwrites_what_it_reads says_that_it_has_read
	pairs mistakes read-buffer-used forwards_on_another_qp writes_a_read_buffer
	pairs mistakes send-buffer-changed changes_a_buffer_late changes_a_fenced_buffer
	pairs mistakes stale-mr sends_from_unmapped_pages serves_discarded_pages
	pairs early_uses flag-overtakes-data forwards_after_a_flag
}

case_dc_loads() {
	need_watchpoints
	on mlx5 dc_mistakes
	pairs early_uses read-buffer-used reads_early takes_a_ticket_early
	pairs early_uses flag-overtakes-data trusts_a_flag
}

case_srd() {
	on efa srd_mistakes
	pairs srd_mistakes read-buffer-used sends_what_it_reads
	pairs mistakes read-buffer-used writes_a_read_buffer
	pairs mistakes send-buffer-changed changes_a_buffer_late
	pairs mistakes sleep-with-completions sleeps_in_poll
}

case_srd_writes() {
	on_efa_with_writes
	pairs mistakes read-buffer-used forwards_on_another_qp
	finds overwrites_what_it_reads missing-fence 'has yet to fetch, and SRD keeps no order'
	pairs mistakes stale-mr sends_from_unmapped_pages
	pairs mistakes unbalanced-poll never_ends_a_poll ends_an_empty_poll
	pairs early_uses flag-overtakes-data forwards_after_a_flag
}

case_srd_loads() {
	need_watchpoints
	on_efa_with_writes
	pairs early_uses read-buffer-used reads_early
	pairs early_uses flag-overtakes-data trusts_a_flag
	pairs srd_mistakes flag-overtakes-data trusts_a_flag_on_the_same_qp
}

run_cases "$@"
