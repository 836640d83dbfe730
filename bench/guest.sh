#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# usage: guest.sh both|server|client ROUNDS
# Runs in a guest, in a folder with a copy of nonic. It measures perftest on nonic and on
# Soft-RoCE, turn about, and the client prints each of perftest's rows after "DEVICE TOOL".
set -euo pipefail

role=$1 rounds=$2 server=192.0.2.2 port=18600
cp -r bin lib /usr/local/

# The two want the same UDP port, so Soft-RoCE is loaded only for its turn.
use_nonic() {
	rdma link delete rxe0
	modprobe -r rdma_rxe
	prefix=(/usr/local/bin/nonic run --)
	if [[ $role == both ]]; then
		/usr/local/bin/nonic up
	else
		/usr/local/bin/nonic up --netdev eth0
	fi
}

use_rxe() {
	/usr/local/bin/nonic down --force
	rdma link add rxe0 type rxe netdev eth0
	prefix=()
}

# measure DEVICE TOOL SIZE ITERATIONS. The client tries until the server is there.
measure() {
	local command=("${prefix[@]}" "$2" -F -x 1 -p $((port++)) -s "$3" -n "$4") tries=0

	[[ $role == client ]] || "${command[@]}" >/tmp/server.log &
	if [[ $role != server ]]; then
		until "${command[@]}" $server >/tmp/client.log 2>&1; do
			((++tries < 200)) || { cat /tmp/client.log && exit 1; }
			sleep 0.2
		done
		sed -n "s/^ *$3 /$1 $2 &/p" /tmp/client.log
	fi
	wait
}

for ((round = 0; round < rounds; round++)); do
	for device in nonic rxe; do
		"use_$device"
		measure $device ib_send_lat 8 2000
		measure $device ib_write_bw 65536 1000
	done
done
