# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The same cases by each other way into memory, and in other surroundings.
# test: quick name=engine-daemon -- engine_daemon
# test: quick name=by-address -- by_address memory_descriptor
# test: quick name=mlx5 -- mlx5
# test: quick name=limits -- short_messages_only
# test: quick name=clocks -- faked_clock time_namespace
# test: quick name=allocators -- shared_heap other_allocators ucx_hooks
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

case_engine_daemon() {
	NONIC_TEST_WRAPPER='nonic run --engine daemon --' NONIC_TEST_COUNT=500 \
		host --brief late_writes mappings files heap words rnr
}

case_by_address() {
	NONIC_FABRIC=address NONIC_TEST_WITHOUT=mapped host --brief words late_writes
}

case_memory_descriptor() {
	NONIC_FABRIC=descriptor NONIC_TEST_WITHOUT=mapped,process_vm \
		host --brief words late_writes 'lifetimes/no_write_*' 'stopped_peers/its_qp_*'
}

case_mlx5() {
	NONIC_TEST_WRAPPER='nonic run --model mlx5 --' host doorbell_records
}

case_short_messages_only() {
	NONIC_TEST_WRAPPER='nonic run --limit max_msg_sz=16 --' host --brief plain_sends/keeps_to_max_msg_sz
}

# Only the sender's clock is off.
keeps_time_under() {
	NONIC_TEST_INITIATOR="nonic run -- $*" host --brief rnr late_writes
}

case_faked_clock() {
	require faketime
	keeps_time_under faketime -f +10y
}

case_time_namespace() {
	local shifted='unshare --map-current-user --keep-caps --time --fork --monotonic 100000'

	$shifted true || skip "time namespaces cannot be made here"
	keeps_time_under "$shifted"
}

case_shared_heap() {
	NONIC_TEST_WRAPPER='nonic run --shared-heap --' host --brief heap mappings
}

case_other_allocators() {
	local library

	for library in libtcmalloc_minimal.so.4 libjemalloc.so.2; do
		require_library $library
		NONIC_TEST_WRAPPER="env LD_PRELOAD=$library nonic run --" \
			host --brief mappings signals
	done
}

# UCX comes after libc, as it does when another library brings it in. Its own mremap() drops the
# target of MREMAP_FIXED, and its sbrk() makes the system call itself.
case_ucx_hooks() {
	require_library libucs.so.0
	# shellcheck disable=SC2016
	NONIC_TEST_WRAPPER='nonic run -- sh -c "LD_PRELOAD=\$LD_PRELOAD:libc.so.6:libucs.so.0 exec \$*" sh' \
		host --brief mappings heap '!mappings/*moved*' '!heap/break_*'
}

run_cases "$@"
