# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# libfabric, UCX and Open MPI, each confined to its verbs transports.
# Alone, as fi_pingpong loses its last message if it is preempted while its peer hangs up.
# test: slow serial name=debian12 timeout=300
# test: slow root serial name=debian13 timeout=300 -- --debian13
. "$NONIC_SOURCE_DIR/tests/applications/common.sh"

# fabric_pingpong PROVIDER ENDPOINT-TYPE SIZE
fabric_pingpong() {
	local command=(fi_pingpong -p "$1" -e "$2" -S "$3" -I 50 -c)

	require fi_pingpong
	fabric
	serve 'tcp_listens 47592' "${command[@]}"
	call "${command[@]}" "$IPV4"
	finish
	expect_traffic $((2 * 50 * $3))
}

case_libfabric_msg() {
	fabric_pingpong verbs msg 65536
}

case_libfabric_rdm() {
	fabric_pingpong verbs rdm 262144
}

case_libfabric_dgram() {
	fabric_pingpong verbs dgram 1024
}

# ucx TRANSPORTS TEST SIZE
ucx() {
	local command=(env "UCX_TLS=$1" ucx_perftest -t "$2" -s "$3" -n 100 -w 10)

	# Built with MPI, it takes a server's address only on a terminal.
	if grep -q libmpi "$(command -v ucx_perftest)"; then
		call mpirun -n 2 --oversubscribe --mca pml ob1 "${command[@]}"
	else
		serve 'tcp_listens 13337' "${command[@]}"
		call "${command[@]}" "$IPV4"
		finish
	fi
	expect_match client.log '^Final: +100 '
	expect_no_match client.log 'UCX +(WARN|ERROR)'
}

case_ucx_rc() {
	require ucx_perftest
	fabric
	ucx rc_v tag_lat 8
	ucx rc_v tag_bw 262144
	ucx rc_v ucp_get 65536
	expect_traffic $((100 * (262144 + 65536)))
}

case_ucx_ud() {
	require ucx_perftest
	fabric
	ucx ud_v tag_lat 8
	ucx ud_v tag_bw 65536
	expect_traffic $((100 * 65536))
}

case_ucx_mlx5() {
	require ucx_perftest
	fabric --model mlx5
	ucx rc_mlx5,ud_mlx5 tag_lat 8
	ucx rc_mlx5,ud_mlx5 ucp_get 65536
	ucx ud_mlx5 tag_bw 65536
	expect_traffic $((100 * 2 * 65536))
}

case_open_mpi() {
	fabric
	open_mpi 8 rc_v,ud_v
}

case_open_mpi_rc_mlx5() {
	fabric --model mlx5
	open_mpi 8 rc_mlx5,ud_mlx5
}

case_open_mpi_ud_mlx5() {
	fabric --model mlx5
	open_mpi 8 ud_mlx5
}

run_suite "$@"
