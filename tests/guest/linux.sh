# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Linux's own mana and mana_ib drivers, on the function that `nonic vm` serves. The cases share one
# boot, and each leaves the guest as it found it.
# test: slow root serial timeout=600 -- --debian13
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"
if [[ ${1-} == --debian13 ]]; then
	[[ -e $NONIC_BUILD_DIR/guest.done ]] || skip "buildlib/guest-packages has not been run"
	exec "$NONIC_SOURCE_DIR/buildlib/debian13" run env PATH="$PATH" bash "$0" "${@:2}"
fi

top=$PWD packages=$NONIC_BUILD_DIR/guest
HOST=192.0.2.1 GUEST=192.0.2.11 NEIGHBOUR=192.0.2.12
rping='rping -C 20 -S 100 -V'

# boot NAME [OPTION]...: its pid is then in $!.
boot() {
	mkfifo "$top/$1".{in,out}
	# Without tsc=reliable, the kernel complains whenever the host keeps an emulated CPU waiting.
	LD_LIBRARY_PATH=$packages/usr/lib/x86_64-linux-gnu nonic vm --verbose "${@:2}" -- \
		"$packages/usr/bin/qemu-system-x86_64" -L "$packages/usr/share/qemu" \
		-L "$packages/usr/share/seabios" -machine q35 -accel tcg -smp 2 -m 1G -nodefaults \
		-device pcie-root-port,id=downstream -display none -no-reboot \
		-kernel "$packages"/usr/lib/modules/*/vmlinuz \
		-initrd "$top/initramfs" -serial "file:$top/$1.console" -serial "pipe:$top/$1" -cpu max \
		-append 'console=ttyS0 quiet panic=-1 mitigations=off net.ifnames=0 tsc=reliable' \
		2>"$top/$1.reasons" &
}

# answer NAME: the guest's output goes to the file "output", and its status is returned.
answer() {
	local line

	: >output
	while read -r -t 120 line; do
		[[ $line != *'#status '* ]] || return "${line##* }"
		echo "$line" >>output
	done <>"$top/$1.out"
	fail "$1 does not answer:"$'\n'"$(tail -n 30 output "$top/$1".{console,reasons})"
}

try_on() {
	echo "${*:2}" 1<>"$top/$1.in"
	answer "$1"
}

# on NAME COMMAND...
on() {
	try_on "$@" || fail "$* gave $?:"$'\n'"$(tail -n 40 output "$top/$1".{console,reasons})"
}

# start_on NAME COMMAND...: in the background, until finish_on.
start_on() {
	on "$1" "{ ${*:2}; } >/tmp/job 2>&1 & job=\$!"
}

finish_on() {
	# shellcheck disable=SC2016
	on "$1" 'wait $job; ended=$?; cat /tmp/job; [ $ended = 0 ]'
}

# status EXPRESSION: Python, over the tables of `nonic status`.
status() {
	nonic status --json | python3 -c "
import json, sys
globals().update(json.load(sys.stdin))
sys.exit(not ($1))"
}

# The second port would answer ARP for the first, so it stays down.
bring_up() {
	on "$1" "modprobe mana && modprobe mana_ib && modprobe rdma_ucm"
	on "$1" "ip address add $2/24 dev eth0 && ip link set eth0 up"
	wait_for has_gid "$1" "$2"
}

# Leaves the address's index in the file "output".
has_gid() {
	# shellcheck disable=SC2086
	try_on "$1" "grep -l $(printf 'ffff:%02x%02x:%02x%02x' ${2//./ })" \
		'/sys/class/infiniband/mana_0/ports/1/gids/* 2>/dev/null | sed s,.*/,, | grep .'
}

expect_clean_log() {
	on "$1" dmesg -r -c
	expect_no_match output '^<[0-4]>'
}

expect_pings() {
	expect_equal "$(grep -c '^ping data: rdma-ping-' "$1")" 20
}

serve_rping() {
	start_on "$1" "$2 $rping -s"
	(wait_for try_on "$1" 'rdma resource show cm_id | grep -q LISTEN') || on "$1" '! cat /tmp/job'
}

case_ping() {
	on guest "ping -c 3 -i 0.1 -s 1400 $HOST"
	expect_match output ' 3 packets received'
	expect_clean_log guest
}

# The guest's sends are cut by TSO, and its receives spread by RSS.
case_tcp() {
	start_on guest nc -ll -p 5001 -e cat
	wait_for try_on guest 'netstat -ltn | grep -q 5001'
	head -c 2M /dev/urandom >data
	for _ in {1..32}; do
		busybox nc $GUEST 5001 <data >echoed
		cmp data echoed
		head -c 1000 /dev/urandom >data
	done
	on guest 'killall nc; wait'
	status "sum(wq['received_messages'] > 0 for wq in wqs) == 2"
	status "any(qp['sent_bytes'] > 3000 * qp['sent_messages'] > 0 for qp in qps)"
	expect_clean_log guest
}

# Prints a count for each completion vector.
count_interrupts() {
	on guest "grep -E 'mana_(q|msi)[0-9]' /proc/interrupts"
	awk '{ print $2 + $3 }' output
}

case_pingpong() {
	local provider command before after

	has_gid guest $GUEST
	command="ibv_rc_pingpong -d mana_0 -g $(<output) -n 50 -e -c"
	for provider in ours debians; do
		mapfile -t before < <(count_interrupts)
		start_on guest LD_PRELOAD=/libsecond-vector.so $provider "$command"
		wait_for try_on guest 'netstat -ltn | grep -q 18515'
		on guest $provider "$command" 127.0.0.1
		expect_match output '^50 iters in'
		finish_on guest
		expect_no_match output invalid
		mapfile -t after < <(count_interrupts)
		((after[-1] - before[-1] >= 25 && after[-2] - before[-2] >= 25)) ||
			fail "the vectors' interrupts went from ${before[*]} to ${after[*]}"
	done
	expect_clean_log guest
}

rping_within() {
	serve_rping guest "$1"
	on guest "$1 $rping -v -c -a $GUEST"
	expect_pings output
	finish_on guest
	expect_clean_log guest
}

case_rping() {
	rping_within ours
}

# Debian 13's libmana flushes no receives, so rping would never end there.
case_rping_under_the_newest_provider() {
	[[ -e $NONIC_BUILD_DIR/conda/openmpi.done ]] || skip "conda-forge's openmpi is not installed"
	rping_within newest
}

# shellcheck disable=SC2086
case_rping_with_the_host() {
	local server

	nonic run -- $rping -s >server.log 2>&1 &
	server=$!
	wait_for status "any(id['state'] == 'LISTEN' for id in cm_ids)"
	on guest "ours $rping -v -c -a $HOST"
	expect_pings output
	wait $server

	serve_rping guest ours
	nonic run --capture packets.pcapng -- $rping -v -c -a $GUEST >client.log
	expect_pings client.log
	finish_on guest
	(($(grep -ac rdma-ping- packets.pcapng) >= 20))
	expect_clean_log guest
}

case_a_fatal_fault_ends_a_connection() {
	local client qpn

	serve_rping guest ours
	nonic run -- rping -c -a $GUEST &>client.log &
	client=$!
	wait_for status "any(qp['device'] == 'nonic0' and qp['received_messages'] for qp in qps)"
	nonic status >tables
	expect_no_match tables 'does not exist'
	qpn=$(awk '$2 == "guest1" && $4 == "RC" { print $1 }' tables)
	nonic fault add "qp-fatal,qp=$qpn" >/dev/null
	wait_for status "any(qp['qpn'] == $qpn and qp['state'] == 'ERR' for qp in qps)"
	nonic fault clear
	# rping ignores flushed requests, and ends only when its peer does.
	kill $client
	on guest wait
	wait_for status "not any(qp['type'] == 'RC' for qp in qps)"
	expect_clean_log guest
}

# It has no fast registration, nor can the kernel make an RC QP on it.
case_nvme_lacks_memory_registration() {
	on guest modprobe nvme-rdma
	! try_on guest "echo transport=rdma,traddr=$HOST,trsvcid=4420,nqn=none >/dev/nvme-fabrics" ||
		fail "nvme-rdma has connected"
	on guest 'rmmod nvme-rdma; dmesg -c'
	expect_match output 'Memory registrations not supported'
}

case_port_fault() {
	nonic fault add port-down,device=guest1 >/dev/null
	wait_for try_on guest 'grep -q 0 /sys/class/net/eth0/carrier'
	nonic fault clear
	wait_for try_on guest 'grep -q 1 /sys/class/net/eth0/carrier'
	on guest "ping -c 1 $HOST"
	expect_clean_log guest
}

# The programs of tests/mana/model.sh. The commands that they have refused are logged as errors.
case_mana_suite() {
	# They use the link-local address, which is tentative at first.
	wait_for try_on guest "grep -q '^fe80.* 80  *eth0' /proc/net/if_inet6"
	on guest 'NONIC_TEST_DEVICE=mana_0 ours mana_rc'
	on guest ip link set eth0 down
	on guest '(export NONIC_TEST_DEVICE=manae_0; ours mana_verbs && ours mana_direct)'
	expect_match output '^context: /nonic/'
	on guest 'NONIC_TEST_DEVICE=manae_0 debians mana_direct'
	expect_match output '^context: /(usr/)?lib/'
	on guest 'ip link set eth0 up; dmesg -c'
	expect_no_match output 'WARNING|BUG|timed out'
}

case_testpmd() {
	on guest ip link set eth0 down
	on guest "printf '%s\\n' 'start tx_first' 'sleep 1' stop 'show port stats all' quit |" \
		'debians dpdk-testpmd -l 0-1 --no-huge -m 128 --no-shconf --no-telemetry -d /pmds --' \
		'-i --total-num-mbufs=4096 --rxq=2 --txq=2 --rxd=256 --txd=256'
	expect_equal "$(grep -cE '^RX-packets: [1-9][0-9]* +RX-missed: 0 ' output)" 2
	on guest ip link set eth0 up
	expect_clean_log guest
}

case_unload_and_reload() {
	on guest 'rmmod mana_ib mana'
	status "not (qps or cqs or wqs or mrs)"
	bring_up guest $GUEST
	on guest "ping -c 1 $HOST"
	rping_within ours
}

# The neighbour dies with a connection up, and nothing of it is left.
case_two_guests() {
	local neighbour

	boot neighbour --bus downstream
	neighbour=$!
	answer neighbour
	bring_up neighbour $NEIGHBOUR
	on neighbour "ping -c 1 $GUEST"
	serve_rping guest ours
	on neighbour "ours $rping -v -c -a $GUEST"
	expect_pings output
	finish_on guest

	serve_rping guest ours
	start_on neighbour "ours rping -c -a $GUEST"
	wait_for status "any(qp['device'] == 'guest2' and qp['type'] == 'RC' and qp['sent_messages'] for qp in qps)"
	kill -KILL "$(pgrep -P $neighbour)"
	wait $neighbour 2>/dev/null && fail "nonic vm has outlived QEMU's death"
	wait_for status "not any(row['device'] == 'guest2' for row in ports + qps + cqs + mrs)"
	on guest 'killall rping; wait'
	rping_within ours
}

ip tuntap add tap0 mode tap
ip address add $HOST/24 dev tap0
ip link set tap0 up
nonic up --tap tap0
"$NONIC_SOURCE_DIR/tests/guest/make-initramfs" initramfs
boot guest
vm=$!
answer guest
on guest dmesg -c
bring_up guest $GUEST
expect_clean_log guest
echo "booted ($SECONDS s)"

(run_cases "$@")
echo 'poweroff -f' >guest.in
wait $vm
