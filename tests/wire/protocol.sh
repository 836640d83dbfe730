# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Runs protocol.py on host 1, holding a socket of host 2.
# test: slow root
. "$NONIC_SOURCE_DIR/tests/wire/hosts.sh"
/usr/bin/python3 -c 'import pyverbs' 2>/dev/null || skip "pyverbs is not installed"

make_lan
add_host 1
add_host 2
ip -n host2 address add 192.0.2.22/24 dev eth0
# shellcheck disable=SC2046
ip netns exec host2 /usr/bin/python3 "$NONIC_SOURCE_DIR/tests/wire/roce.py" \
	$(host_prefix 1) nonic run --netdev eth0 -- \
	/usr/bin/python3 "$NONIC_SOURCE_DIR/tests/wire/protocol.py" "$@"
