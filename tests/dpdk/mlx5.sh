# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# DPDK's own net_mlx5 and rdma-core's own libmlx5, on the mlx5 model.
# test: slow timeout=300
# test: slow root timeout=300 name=debian13 -- --debian13
. "$NONIC_SOURCE_DIR/tests/dpdk/dpdk.sh"

move_to_debian13_if_asked "$@"

case_direct_verbs_flows() {
	testpmd actions forward restart flow missed -- --model mlx5
}

case_verbs_flows() {
	testpmd --devargs dv_flow_en=0 count actions forward restart flow -- --model mlx5
}

case_inline_and_scalar() {
	testpmd --devargs txqs_min_inline=0,txq_inline_max=256,rx_vec_en=0 inline -- --model mlx5
}

case_jumbo_frames() {
	testpmd jumbo -- --model mlx5
}

case_redirection() {
	testpmd redirection -- --model mlx5
}

case_tap() {
	testpmd_on_tap --model mlx5
}

case_example() {
	ethdev_example --model mlx5
}

run_cases "$@"
