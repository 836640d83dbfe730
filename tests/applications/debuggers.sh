# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The example program, on both sides of a connection, under the tools that people debug with.
# test: slow name=debian12 timeout=300
# test: slow root name=debian13 timeout=300 -- --debian13
. "$NONIC_SOURCE_DIR/tests/applications/common.sh"

# build [COMPILER OPTION]...
build() {
	fabric
	cc -g "$@" -o rc_echo "$NONIC_SOURCE_DIR/examples/rc_echo.c" -lrdmacm -libverbs
}

# echo_under COMMAND...: messages small enough to travel in a completion, and too large for that.
echo_under() {
	local text

	for text in hello "$(head -c 60000 /dev/zero | tr '\0' x)"; do
		serve cm_listens "$@" ./rc_echo
		call "$@" ./rc_echo 127.0.0.1 "$text"
		finish
		grep -qxF -- "${text^^}" client.log || fail_with_logs "the echo is wrong"
	done
}

case_gdb() {
	require gdb
	build
	echo_under gdb -q -nx -batch -return-child-result -ex 'break receive_message' -ex run \
		-ex 'print c->id->qp->qp_num' -ex finish -ex continue --args
	expect_match server.log 'Value returned is .* = 60000'
}

# The server computes with every byte that it receives into memory fresh from malloc().
case_valgrind() {
	require valgrind
	build
	echo_under valgrind -q --error-exitcode=99
}

case_address_sanitizer() {
	# Only what `nonic run` itself sets may help it.
	unset ASAN_OPTIONS
	build -fsanitize=address
	echo_under env
}

run_suite "$@"
