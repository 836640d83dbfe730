# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Helpers for the suites of other people's programs. A suite ends with: run_suite "$@"
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

# The host's addresses, on a veth pair that leads nowhere.
IPV4=192.0.2.1
IPV6=2001:db8::1

make_network() {
	ip link set lo up
	ip link add eth0 type veth peer name stub
	ip address add "$IPV4/24" dev eth0
	ip address add "$IPV6/64" dev eth0 nodad
	ip link set stub up
	ip link set eth0 up
	mount -t sysfs sysfs /sys 2>/dev/null || :
}

# run_suite [--debian13] [CASE]...
# Runs the cases without privileges in a network of their own, as some programs ignore loopback.
run_suite() {
	local isolate=(unshare --map-current-user --keep-caps --net --mount)

	case ${1-} in
	--debian13)
		exec "$NONIC_SOURCE_DIR/buildlib/debian13" run \
			"$NONIC_SOURCE_DIR/tests/harness/run-test" --timeout 600 -- bash "$0" "${@:2}"
		;;
	--make-network)
		make_network
		exec setpriv --inh-caps=-all --ambient-caps=-all bash "$0" --ready "${@:2}"
		;;
	--ready) run_cases "${@:2}" ;;
	*)
		"${isolate[@]}" true 2>/dev/null || skip "user namespaces are not allowed here"
		exec "${isolate[@]}" bash "$0" --make-network "$@"
		;;
	esac
}

# fabric [OPTION]...: gives this case a fabric of its own, which lasts as long as the case.
# shellcheck disable=SC2120
fabric() {
	export NONIC_FABRIC=case-$BASHPID
	nonic up "$@" >/dev/null
	trap end_fabric EXIT
}

# Some servers never end by themselves.
end_fabric() {
	jobs -p | xargs -r kill -KILL || :
	wait
	nonic down --force
} >/dev/null 2>&1

cm_listens() {
	nonic status | grep -q ' LISTEN '
}

# serve READY COMMAND...: starts a server, and waits until the command READY succeeds.
serve() {
	local ready=$1

	shift
	nonic run --verbose -- "$@" >server.log 2>&1 &
	server=$!
	wait_for ready_or_ended "$ready"
}

ready_or_ended() {
	$1 || ! kill -0 "$server" 2>/dev/null
}

fail_with_logs() {
	fail "$*"$'\n'"$(tail -n 25 ./*.log | tr -d '\0')"
}

# call COMMAND...: runs a client.
call() {
	timeout -k 2 60 nonic run --verbose -- "$@" >client.log 2>&1 || fail_with_logs "$* gave $?"
}

server_ended() {
	! kill -0 "$server" 2>/dev/null
}

# The server must end by itself, and well.
finish() {
	wait_for server_ended
	wait "$server" || fail_with_logs "the server gave $?"
}

# expect_traffic BYTES: at least this much has really arrived at nonic's ports in this case.
expect_traffic() {
	local words

	words=$(nonic run -- sh -c 'cat /sys/class/infiniband/*/ports/1/counters/port_rcv_data')
	words=$((${words//$'\n'/+}))
	((words * 4 >= $1)) || fail_with_logs "only $((words * 4)) bytes went through nonic, not $1"
}

# open_mpi RANKS TRANSPORTS: a job that checks its data, over those of UCX's transports.
open_mpi() {
	require mpicc mpirun
	mpicc -O2 -o mpi_check "$NONIC_SOURCE_DIR/tests/applications/mpi_check.c"
	call mpirun -n "$1" --oversubscribe --bind-to none -x "UCX_TLS=$2,self" ./mpi_check
	expect_match client.log "^$1 ranks agree$"
	# The point-to-point calls alone: each rank sends 400,000 bytes to each other.
	expect_traffic $(($1 * ($1 - 1) * 400000))
}
