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

make_lan
run_cases "$@"
