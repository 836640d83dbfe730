# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Each check of `nonic doctor` notices its own fault, and says how to mend it.
# test: quick
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

case_healthy() {
	expect_status 0 nonic doctor
	expect_match output '^ok +libibverbs +release [0-9]+, '
	expect_match output '^ok +transfer '
	expect_no_match output FAILED
	! compgen -G "$TMPDIR/nonic-doctor.*" || fail "it left its fabric's directory"
}

case_incomplete_installation() {
	mkdir lib
	cp -a "$NONIC_BUILD_DIR/bin" .
	cp -a "$NONIC_BUILD_DIR/lib/nonic" lib
	rm lib/nonic/nonicd
	expect_status 1 bin/nonic doctor
	expect_match output '^FAILED +installation .*/nonicd is missing'
	expect_match output '^FAILED +transfer '
	expect_match output 'cannot start .*nonicd'
}

case_broken_libibverbs() {
	echo "not a library" >libibverbs.so.1
	LD_LIBRARY_PATH=$PWD expect_status 1 nonic doctor
	expect_match output '^FAILED +libibverbs '
	expect_match output 'to mend: install libibverbs1'
}

case_unknown_release() {
	cp "$(ldd "$NONIC_BUILD_DIR/lib/nonic/nonic-selftest" | awk '/libibverbs/ { print $3 }')" \
		libibverbs.so.1.99.999.0
	ln -s libibverbs.so.1.99.999.0 libibverbs.so.1
	LD_LIBRARY_PATH=$PWD expect_status 0 nonic doctor
	expect_match output '^warning +libibverbs +nonic does not know release 999'
}

case_small_limits() {
	expect_status 1 prlimit --as=$((200 << 20)) nonic doctor
	expect_match output '^FAILED +shared memory +cannot map'
	expect_match output 'ulimit -v unlimited'
	expect_status 1 prlimit --fsize=$((1 << 20)) nonic doctor
	expect_match output 'ulimit -f unlimited'
	expect_status 0 prlimit --nofile=512 nonic doctor
	expect_match output '^warning +limits +the daemon can open only 512 files'
}

case_process_vm_forbidden() {
	require strace
	strace -o /dev/null true 2>/dev/null || skip "cannot trace"
	expect_status 0 strace -f -o /dev/null -e trace=process_vm_writev,process_vm_readv \
		-e inject=process_vm_writev,process_vm_readv:error=EPERM nonic doctor
	expect_match output '^warning +peer memory +process_vm_writev: Operation not permitted'
	expect_match output '^ok +transfer '
}

case_busy_port() {
	expect_status 0 python3 -c '
import socket, subprocess
holder = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
holder.bind(("127.0.0.1", 4791))
subprocess.run(["nonic", "doctor"], check=True)'
	expect_match output '^warning +wire +UDP port 4791 is taken'
}

case_unsafe_directory() {
	mkdir -m 777 open
	expect_status 1 nonic doctor --fabric ./open
	expect_match output '^FAILED +fabric '
}

run_cases "$@"
