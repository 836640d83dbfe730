# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# usage: smoke.sh NONIC
# A ping-pong and an rdma_cm connection on an installed nonic. Stands alone, so that it can be
# copied into a root.
set -euxo pipefail

nonic=$1
((EUID != 0))

# Repeats a client until its server is there.
call() {
	local try

	for ((try = 0; try < 100; try++)); do
		timeout 20 "$nonic" run -- "$@" && return
		sleep 0.1
	done
	return 1
}

"$nonic" run -- ibv_rc_pingpong -g 0 -c -n 100 &
call ibv_rc_pingpong -g 0 -c -n 100 127.0.0.1
wait $!

"$nonic" run -- rdma_server &
call rdma_client -s 127.0.0.1
wait $!
"$nonic" down --force
