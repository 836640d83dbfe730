# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Other people's programs work under --strict, and get no finding but those that docs/strict.md lists.
# Alone, as fi_pingpong loses its last message if it is preempted while its peer hangs up.
# test: slow serial private-tmp timeout=300
. "$NONIC_SOURCE_DIR/tests/applications/common.sh"

# A finding turns the status of either run into 70.
strict_fabric() {
	fabric --strict --unlimited-memlock "$@"
}

# pair READY ADDRESS COMMAND...
pair() {
	serve "$1" "${@:3}"
	call "${@:3}" "$2"
	finish
}

perftest() {
	pair 'tcp_listens 18515' localhost "$@" -F -n 100
}

case_pingpongs_with_events() {
	require ibv_rc_pingpong
	strict_fabric
	for tool in ibv_{rc,uc,ud,srq}_pingpong; do
		pair 'tcp_listens 18515' localhost "$tool" -g 0 -n 50 -c -e
	done
	pair 'tcp_listens 18515' localhost ibv_rc_pingpong -g 0 -n 50 -t -N
}

case_perftest() {
	require ib_read_bw
	strict_fabric
	perftest ib_read_bw -s 4096 -q 2
	perftest ib_read_lat -C
	perftest ib_atomic_bw
	perftest ib_write_bw -s 4096 -q 4 -b
	perftest ib_send_lat -C -e
}

case_rping() {
	require rping
	strict_fabric
	serve cm_listens rping -s -C 20 -S 4000 -V
	call rping -c -a "$IPV4" -C 20 -S 4000 -V
	finish
}

case_libfabric() {
	require fi_pingpong
	strict_fabric
	pair 'tcp_listens 47592' "$IPV4" fi_pingpong -p verbs -e msg -S 65536 -I 20 -c
	pair 'tcp_listens 47592' "$IPV4" fi_pingpong -p verbs -e rdm -S 262144 -I 20 -c
	pair 'tcp_listens 47592' "$IPV4" fi_pingpong -p verbs -e dgram -S 1024 -I 20 -c
}

# ucx TRANSPORTS TEST SIZE
ucx() {
	pair 'tcp_listens 13337' "$IPV4" env "UCX_TLS=$1" ucx_perftest -t "$2" -s "$3" -n 50 -w 5
	expect_match client.log '^Final: +50 '
}

case_ucx() {
	require ucx_perftest
	strict_fabric
	ucx rc_v tag_bw 262144
	ucx rc_v ucp_get 65536
	ucx rc_v ucp_put_lat 8
	ucx ud_v tag_bw 65536
}

case_open_mpi() {
	strict_fabric
	open_mpi 3 rc_v,ud_v
}

# conda-forge's, which buildlib/conda-mpi installs, has the newest UCX.
case_open_mpi_5() {
	[[ -e $NONIC_BUILD_DIR/conda/openmpi.done ]] || skip "conda-forge's openmpi is not installed"
	export PATH=$NONIC_BUILD_DIR/conda/openmpi/bin:$PATH OMPI_CC=cc
	# This UCX would otherwise park a busy interface, and may lose its wake-up: see docs/strict.md.
	export UCX_ADAPTIVE_PROGRESS=n
	strict_fabric
	open_mpi 3 rc_v,ud_v
}

case_open_mpi_on_mlx5() {
	strict_fabric --model mlx5
	open_mpi 3 rc_mlx5,ud_mlx5
}

case_open_mpi_on_dc() {
	strict_fabric --model mlx5
	open_mpi 3 dc_mlx5
}

# It has two rails, so it stripes a long message over two QPs.
case_open_mpi_on_two_devices() {
	strict_fabric --devices 2
	open_mpi 3 rc_v,ud_v
}

run_suite "$@"
