# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Stock programs between nonic and Linux's Soft-RoCE, each as client and as server. One guest runs
# a list of commands from a shared folder. Both ends use Debian 13's programs, as perftest talks
# only to its own version.
# test: slow root serial timeout=900
. "$NONIC_SOURCE_DIR/tests/wire/hosts.sh"
require qemu-system-x86_64 cpio tshark dumpcap
root=$("$NONIC_SOURCE_DIR/buildlib/debian13" path)
job=$PWD

# in_guest COMMAND: starts it. guest_result waits for its end, prints its output, and fails if it did.
in_guest() {
	rm -f "$job/status"
	echo "$1" >"$job/next"
	mv "$job/next" "$job/command"
}

guest_result() {
	wait_for test -s "$job/status"
	cat "$job/output"
	return "$(<"$job/status")"
}

guest_listens() {
	[[ -e $job/listening || -s $job/status ]]
}

# The guest's side of in_guest.
cat >agent <<'END'
ip address add 2001:db8::2/64 dev eth0 nodad
while :; do
	until mv command running 2>/dev/null; do sleep 0.05; done
	[[ $(<running) != exit ]] || exit 0
	timeout 25 bash running >output 2>&1 &
	while [[ -d /proc/$! && $(<running) == *' # server' ]]; do
		[[ ! $(ss -Hltn)$(rdma resource show cm_id | grep LISTEN) ]] || { touch listening; break; }
	done
	wait $!
	echo $? >result
	rm -f listening
	mv result status
done
END

cp "$NONIC_BUILD_DIR"/tests/bin/{rping,open_channel.so,in_turn.so} .
# Runs a command with in_turn.c's hooks.
cat >in-turn <<'END'
LD_PRELOAD="${LD_PRELOAD-} $PWD/in_turn.so" exec "$@"
END

on_nonic() {
	# shellcheck disable=SC2086
	env -C "$job" ip netns exec host1 "$NONIC_SOURCE_DIR/buildlib/debian13" run \
		setpriv --bounding-set=-all --inh-caps=-all env "NONIC_FABRIC=$NONIC_FABRIC-1" \
		nonic run --netdev eth0 -- timeout 25 $1
}

listens_on_nonic() {
	tcp_listens_on 1 || cm_listens_on 1 || ! kill -0 "$1" 2>/dev/null
}

# both_ways 'SERVER COMMAND' 'CLIENT COMMAND' [NETWORK]: the client is given the server's address last.
both_ways() {
	local network=${3:-192.0.2.} server

	rm -f "$job/listens"
	in_guest "$1 # server"
	wait_for guest_listens
	on_nonic "$2 ${network}2" >nonic.log 2>&1 || fail "$2, on nonic: $(cat nonic.log; guest_result)"
	guest_result >guest.log || fail "$1, on Soft-RoCE: $(cat guest.log)"
	expect_no_match guest.log 'invalid data'

	rm -f "$job/listens"
	on_nonic "$1" >nonic.log 2>&1 &
	server=$!
	wait_for listens_on_nonic $server
	in_guest "$2 ${network}1"
	guest_result >guest.log || fail "$2, on Soft-RoCE: $(cat guest.log nonic.log)"
	wait $server || fail "$1, on nonic: $(cat nonic.log)"
	expect_no_match nonic.log 'invalid data'
}

case_1_rping() {
	both_ways "./rping -s -V -C 10 -S 5000" "./rping -c -V -C 10 -S 5000 -a"
	both_ways "./rping -s -V -C 10 -S 5000 -a ::" "./rping -c -V -C 10 -S 5000 -a" 2001:db8::
}

# Soft-RoCE has its IPv4 address at index 1.
case_2_pingpongs() {
	local command

	for command in ibv_{rc,uc,ud}_pingpong; do
		command+=" -g 1 -c -n 20 -s 1000"
		both_ways "$command" "$command"
	done
}

case_3_perftest() {
	local command in_turn="bash in-turn"

	# Each side asks for as many READs in flight as its peer offers: Soft-RoCE 128, and a NIC 16.
	for command in ib_{send,write}_bw\ -n\ 5\ -F ib_{read,atomic}_bw\ -o\ 16\ -n\ 5\ -F; do
		both_ways "$command -x 1" "$command -x 1"
		both_ways "$in_turn $command -R" "$in_turn $command -R"
	done
}

case_4_tshark_finds_nothing_malformed() {
	kill "$dumper"
	wait_for eval "! kill -0 $dumper 2>/dev/null"
	# Heuristics take the programs' own payloads for other protocols.
	tshark -r "$job/packets.pcapng" --disable-protocol rpcordma -T fields \
		-e infiniband.bth.opcode -e _ws.malformed -Y 'ip.src == 192.0.2.1 || ipv6.src == 2001:db8::1' >opcodes
	expect_no_match opcodes Malformed
	expect_no_match opcodes '^[^0-9]'
	expect_match opcodes '^100'
}

make_lan
add_host 1 1500
send_packets_singly 1
keep_fabrics 1
ip tuntap add guest mode tap
ip link set guest master lan txqueuelen 4096 up
dumpcap -q -i guest -f 'udp port 4791' -w - >packets.pcapng 2>/dev/null &
dumper=$!
"$NONIC_SOURCE_DIR/tests/wire/softroce-guest" "$root" --tap guest --timeout 850 -- bash agent &
in_guest true
for ((tries = 0; tries < 1800; tries++)); do
	[[ ! -s status ]] || break
	sleep 0.1
done
guest_result
run_cases "$@"
