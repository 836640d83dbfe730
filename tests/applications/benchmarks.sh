# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Benchmarks that connect through rdma_cm.
# test: slow name=debian12 timeout=300
# test: slow root name=debian13 timeout=300 -- --debian13
. "$NONIC_SOURCE_DIR/tests/applications/common.sh"

case_perftest() {
	local test

	fabric
	for test in ib_{send,write,read}_bw ib_send_lat 'ib_send_bw -c UD'; do
		# shellcheck disable=SC2086
		set -- $test -R -F -s 1024 -n 100
		serve cm_listens "$@"
		call "$@" "$IPV4"
		finish
		expect_match client.log '^ *1024 +100 '
	done
	expect_traffic $((5 * 100 * 1024))
}

case_qperf() {
	require qperf
	fabric
	serve 'tcp_listens 19765' qperf
	call qperf -cm1 -t 1 -m 4096 "$IPV4" rc_bw rc_lat rc_rdma_read_bw rc_rdma_write_bw
	expect_equal "$(grep -cE '^ +(bw|latency) += ' client.log)" 4
	expect_traffic $((3 * 4096))
}

case_fio() {
	local verb common=(fio --name=job --ioengine=rdma --port=8998 --bs=64k --size=4m)

	require fio
	fabric
	for verb in write read send; do
		# fio turns RNR retries off, so the server must have a receive for every block.
		serve cm_listens "${common[@]}" --rw=read --iodepth=64
		call "${common[@]}" --rw=write --iodepth=4 --hostname="$IPV4" --verb="$verb"
		finish
		expect_match client.log 'err= 0'
	done
	expect_traffic $((3 * 4 << 20))
}

run_suite "$@"
