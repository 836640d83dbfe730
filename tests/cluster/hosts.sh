# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# shellcheck disable=SC2016,SC2029
# `nonic cluster`: nodes that pass for hosts, the ways into them, and their end.
# test: quick asan
. "$NONIC_SOURCE_DIR/tests/cluster/common.sh"

# distinct COMMAND: how many answers the three nodes give.
distinct() {
	for node in node1 node2 node3; do
		ssh "$node" "$1"
	done | sort -u | wc -l
}

look_at_nodes() {
	expect_equal "$(hostname) $(xargs <"$NONIC_HOSTFILE")" "node1 node1 node2 node3"
	expect_equal "$(ssh node3 'hostname; hostname -i; cat /etc/hostname' | xargs)" \
		"node3 198.18.0.3 node3"
	expect_equal "$(distinct 'cat /proc/sys/kernel/random/boot_id')" 3
	expect_equal "$(distinct 'cat /sys/class/infiniband/nonic1/node_guid')" 3
	expect_equal "$(distinct 'readlink /proc/self/ns/ipc')" 3
	expect_equal "$(distinct 'cat /sys/class/net/eth1/address')" 3
	expect_equal "$(distinct 'env | grep ^NONIC_ | sort | cksum')" 1
	expect_equal "$(ssh node2 ls /sys/class/net/eth1/device/infiniband)" nonic1
	expect_equal "$(getent hosts node2-eth1 | xargs)" "198.18.1.2 node2-eth1"
	touch /dev/shm/mine
	expect_equal "$(ssh node2 ls /dev/shm)" ""
	expect_equal "$(ssh node2 id -u)" "$(<user)"
	expect_equal "$(ssh node2 grep CapEff /proc/self/status | xargs)" "CapEff: 0000000000000000"
	expect_equal "$(ssh node2 nonic run cat /sys/class/infiniband/nonic0/node_desc)" "node2 nonic0"
	ssh node2 "echo shared >'$PWD/file'"
}

case_nodes_pass_for_hosts() {
	id -u >user
	in_cluster look_at_nodes --nodes 3 --devices 2
	expect_equal "$(<file)" shared
	[[ ! -e /dev/shm/mine ]] || fail "node1 has the host's /dev/shm"
	expect_equal "$(nonic cluster --node node2 hostname)" node2
	expect_equal "$(echo 'ssh node2 hostname' | nonic cluster)" node2
}

use_ssh() {
	expect_equal "$(ssh node2 echo "'a  b'" '$(hostname)' 'c  d')" "a  b node2 c d"
	expect_equal "$(ssh -x -q -o BatchMode=yes -p 22 -l me me@198.18.0.2 -T -- hostname)" node2
	expect_equal "$(ssh node2 /usr/bin/env ssh localhost hostname)" node2
	expect_equal "$(LOCAL=1 ssh node2 'echo "$PWD ${LOCAL-unset}"')" "$HOME unset"
	expect_equal "$(seq 100000 | ssh node2 'cat; echo err >&2' 2>errors | cksum)" "$(seq 100000 | cksum)"
	expect_equal "$(<errors) $(echo input | ssh -n node2 cat)" "err "
	expect_equal "$(echo hostname | ssh node2)" node2
	expect_equal "$(ssh -tt node2 tty </dev/null | cut -c1-9)" /dev/pts/
	expect_equal "$(ssh node2 'ps -o sid= $$')" "$(ps -o sid= $$)"
	expect_equal "$(ssh node2 'echo $(($(ps -o pgid= $$) - $$))')" 0
	expect_status 42 ssh node2 exit 42
	expect_status 127 ssh node2 no-such-program
	expect_status 255 ssh node2 'kill -KILL $$'
	expect_status 255 ssh node9 true
	expect_match output 'node9: there is no such node; the cluster has node1 to node2'
	expect_status 255 ssh -L 1:node2:2 node2
	expect_match output 'has no -L'
	ssh -f node2 "touch '$PWD/late'"
	wait_for test -e late
}

case_ssh() {
	in_cluster use_ssh
}

use_exec() {
	local status=0

	expect_equal "$(LOCAL=1 nonic exec node2 -- sh -c 'echo "$(hostname) $PWD $LOCAL $0"' 'a  b')" \
		"node2 $PWD 1 a  b"
	expect_equal "$(nonic exec node2 'hostname | tr e E')" nodE2
	expect_equal "$(env -i "$(command -v nonic)" exec --fabric "$NONIC_FABRIC" node2 -- \
		cat /sys/class/infiniband/nonic0/node_desc)" "node2 nonic0"
	expect_status 127 nonic exec node2 no-such-program at-all
	nonic exec node2 -- true <&- >&- 2>&-
	nonic exec node2 -- bash -c 'trap "exit 7" TERM; touch ready; while sleep 0.01; do :; done' &
	wait_for test -e ready
	kill -TERM $!
	wait $! || status=$?
	expect_equal "$status" 7
}

case_exec() {
	in_cluster use_exec
}

case_exit_status() {
	expect_status 42 nonic cluster sh -c 'exit 42'
	expect_status 127 nonic cluster no-such-program
	expect_equal "$(python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' \
		nonic cluster sh -c 'kill -USR1 $$')" -10
	expect_status 2 nonic cluster --netdev lo true
	expect_status 0 nonic help cluster
	expect_no_match output '--(netdev|tap)'
	expect_status 125 nonic cluster --model e1000 true
	expect_status 125 nonic cluster --fault drop,node=node3 true
}

# rping_between CLIENT SERVER
rping_between() {
	pings ssh "$1" rping -a "$2"
}

serve_rping() {
	ssh -f "$1" rping -s -P -V >/dev/null 2>&1
	wait_for cm_listens_on "$1"
}

rping_to_node2() {
	serve_rping node2
	rping_between node1 node2
}

rping_to_itself() {
	serve_rping node1
	rping_between node1 node1
}

case_expect_traffic() {
	expect_status 0 in_cluster rping_to_node2 --expect-traffic
	expect_match output '^nonic: [0-9]{3,} bytes of RDMA payload passed between nodes$'
	expect_status 1 in_cluster rping_to_itself --expect-traffic
	expect_match output 'no RDMA payload passed between two nodes'
	expect_status 42 nonic cluster --expect-traffic sh -c 'exit 42'
}

case_options_of_run() {
	expect_status 0 in_cluster rping_to_node2 --strict --link-layer infiniband --capture packets
	(($(stat -c %s packets) > 2000)) || fail "the capture is empty"
	nonic cluster --model mana,nonic --limit max_qp=7 ssh node2 ibv_devinfo -v >info
	expect_match info 'hca_id:.mana_0'
	expect_match info 'max_qp:\s+7$'
}

# tcp_to NODE: 0 if it answers, even with a refusal, and 124 if nothing comes.
tcp_to() {
	timeout "${2-20}" bash -c "exec 3<>/dev/tcp/$1/1 || :" 2>/dev/null
}

cut_and_heal() {
	serve_rping node2
	serve_rping node3
	tcp_to node2
	nonic fault add partition,node=node1,peer=node2
	expect_status 255 rping_between node1 node2
	expect_match output 'ADDR_ERROR, error -110'
	rping_between node1 node3
	expect_status 124 tcp_to node2 0.3
	expect_status 255 ssh node2 true
	expect_match output 'a partition cuts it off'
	ssh node3 ssh node2 true
	rping_between node3 node2
	nonic fault clear
	rping_between node1 node2
	tcp_to node2
}

case_partition() {
	in_cluster cut_and_heal --nodes 3
}

crash_and_boot() {
	local boot status=0

	boot=$(ssh node2 'touch /dev/shm/old; cat /proc/sys/kernel/random/boot_id')
	ssh node2 "setsid flock '$PWD/held' sleep 600 & touch '$PWD/ready'; sleep 600" 2>lost &
	wait_for test -e ready
	wait_for eval '! flock -n held true'
	nonic fault add crash,node=node2
	wait $! || status=$?
	expect_equal "$status $(<lost)" "255 nonic: node2: the connection is lost"
	flock -w 20 held true
	expect_status 124 tcp_to node2 0.3
	expect_status 255 ssh node2 true
	expect_match output 'it has crashed'
	nonic fault clear
	expect_equal "$(ssh node2 ls /dev/shm)" ""
	[[ $(ssh node2 cat /proc/sys/kernel/random/boot_id) != "$boot" ]] || fail "the same boot id"
	tcp_to node2
	rping_to_node2
}

case_crash() {
	in_cluster crash_and_boot
}

linger() {
	ssh node2 "setsid flock '$PWD/held' sleep 600 >/dev/null 2>&1 &"
	wait_for eval '! flock -n held true'
	# Not by a child, as bash ignores a Ctrl-C that its child has not died of.
	: >ready
	[[ -e brief ]] || exec sleep 600
}

nothing_is_left() {
	flock -w 20 held true
	expect_equal "$(find "$XDG_RUNTIME_DIR/nonic/.cluster" -mindepth 1)" ""
	expect_no_match /proc/self/mounts '\.cluster'
	rm ready
}

case_nothing_is_left_behind() {
	local signal

	for signal in TERM KILL; do
		nonic cluster bash "$0" --inside linger &
		wait_for test -e ready
		kill "-$signal" $!
		wait $! || expect_equal "$(kill -l $?)" "$signal"
		nothing_is_left
	done 2>/dev/null
	python3 "$NONIC_SOURCE_DIR/tests/cluster/keyboard.py" interrupt nonic cluster bash "$0" --inside linger
	nothing_is_left
	touch brief
	in_cluster linger
	nothing_is_left
}

case_terminal() {
	SHELL=/bin/bash python3 "$NONIC_SOURCE_DIR/tests/cluster/keyboard.py" log-in nonic cluster
}

case_named_cluster_is_reached_from_outside() {
	nonic cluster --fabric lab sh -c 'touch ready; until [ -e over ]; do sleep 0.02; done' &
	wait_for test -e ready
	expect_equal "$(nonic exec --fabric lab node2 hostname)" node2
	nonic status --fabric lab >status.txt
	expect_match status.txt 'node2 +UP +198.18.0.2'
	expect_status 125 nonic cluster --fabric lab true
	expect_match output 'already running'
	touch over
	wait $!
	expect_equal "$(find "$XDG_RUNTIME_DIR/nonic/lab" -mindepth 1 -printf '%f\n' | sort | xargs)" "lock log"
}

case_largest_cluster() {
	expect_equal "$(nonic cluster --nodes 64 bash -c '(: </dev/tcp/node64/1) 2>&1 | grep -om1 refused
		ssh node64 cat /sys/class/infiniband/nonic0/ports/1/gids/3' | xargs)" \
		"refused 0000:0000:0000:0000:0000:ffff:c612:0040"
}

# The limit is that of a user namespace of the test's own.
case_denial_names_cause_and_cure() {
	expect_status 125 unshare -r sh -c 'echo 0 >/proc/sys/user/max_user_namespaces &&
		exec setpriv --bounding-set=-all nonic cluster true'
	expect_match output 'cannot make a user namespace'
	expect_match output "user.max_user_namespaces is 0 here; root can allow it with 'sysctl"
}

[[ ${1-} == --inside ]] || require_namespaces
run_cases_or_function "$@"
