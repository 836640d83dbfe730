# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# 1 GiB of mixed requests over links that lose, duplicate and reorder packets.
# test: slow root timeout=400
. "$NONIC_SOURCE_DIR/tests/wire/hosts.sh"
require nft
export NONIC_TEST_COUNT=${NONIC_TEST_COUNT:-1024}

case_loss() {
	local host

	for host in 1 2; do
		add_host $host
		send_packets_singly $host
		ip netns exec host$host nft -f - <<-END
		table inet loss {
			chain input {
				type filter hook input priority 0
				udp dport 4791 numgen random mod 100 < 5 counter drop
			}
		}
		END
	done
	keep_fabrics 1 2
	behaviour_between 1 2 mixed
	ip netns exec host1 nft list ruleset | tee rules
	expect_match rules 'packets [1-9]'
	expect_counted 1 out_of_sequence
	expect_counted 1 duplicate_request
}

case_duplication_and_reordering() {
	local link

	unruly_link tap3 tap4 3 >report &
	link=$!
	wait_for ip link show tap4 &>/dev/null
	adopt_interface 3 tap3 9000
	adopt_interface 4 tap4 9000
	behaviour_between 3 4 mixed
	kill $link
	wait $link
	cat report
	expect_match report 'duplicated [1-9][0-9]* reordered [1-9]'
}

case_injected_faults() {
	add_host 5
	add_host 6
	in_host 5 nonic up --netdev eth0 --fault corrupt,probability=0.2% \
		--fault reorder,probability=1% --fault duplicate,probability=1%
	keep_fabrics 6
	NONIC_TEST_COUNT=32 behaviour_between 5 6 mixed
	expect_counted 5 rx_icrc_encapsulated
	expect_counted 6 rx_icrc_encapsulated
}

# Those that are stopped or killed share a fabric with the traffic, and receive its packets too.
case_bystanders_are_stopped_and_killed() {
	local traffic server client signal

	add_host 7
	add_host 8
	keep_fabrics 7 8
	NONIC_TEST_COUNT=$((NONIC_TEST_COUNT / 2)) behaviour_between 7 8 mixed &
	traffic=$!
	while kill -0 $traffic 2>/dev/null; do
		$(host_prefix 7) nonic run -- ibv_rc_pingpong -g 0 -n 1000000 &>/dev/null &
		server=$!
		wait_for tcp_listens_on 7
		$(host_prefix 8) nonic run -- ibv_rc_pingpong -g 0 -n 1000000 192.0.2.7 &>/dev/null &
		client=$!
		for signal in STOP KILL; do
			sleep 0.05
			kill -$signal $server $client 2>/dev/null || :
		done
		wait $server $client 2>/dev/null || :
	done
	wait $traffic
}

make_lan
run_cases "$@"
