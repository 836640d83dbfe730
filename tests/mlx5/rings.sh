# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# libmlx5's rings in the device's pages, and on its own heap.
# test: quick asan
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

export NONIC_TEST_WRAPPER='nonic run --model mlx5 --' MLX5_DEBUG_FILE=/dev/null

case_shared() {
	mlx5_rings '*/shared_*'
}

case_scarce() {
	ulimit -n 128
	NONIC_FABRIC=scarce mlx5_rings '*/scarce_*'
}

case_users_own_choice() {
	export MLX_{CQ,QP,SRQ}_ALLOC_TYPE=ANON
	expect_equal "$(nonic run --model mlx5 -- printenv MLX_CQ_ALLOC_TYPE)" ANON
	behaviour --brief 'send/every_size_*' srq events '!srq/qp_ignores_*' '!srq/resizing_*'
}

case_strict_leaves_short_sends_in_the_cq() {
	NONIC_TEST_WRAPPER='nonic run --model mlx5 --strict --unlimited-memlock --' \
		mlx5_rdma --brief '*/a_send_of_up_to_32_bytes_*'
}

run_cases "$@"
