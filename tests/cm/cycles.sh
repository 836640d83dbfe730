# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Connections back to back, some with the client killed, leave nothing behind in the daemon.
# The sanitizer's build also finds what it leaks of its heap.
# test: quick asan
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

holdings() {
	local descriptors=("/proc/$daemon/fd"/*)

	echo "${#descriptors[@]} descriptors, $(grep -c memfd: "/proc/$daemon/maps") shared mappings"
}

holds_as_before() {
	[[ $(holdings) == "$before" ]]
}

# status_says EXPRESSION: of the status, s, in Python.
status_says() {
	nonic status --json | python3 -c "import json, sys; s = json.load(sys.stdin); print($1)"
}

is_empty() {
	[[ $(status_says 'sum(len(s[k]) for k in "processes qps cqs mrs cm_ids".split())') == 0 ]]
}

nonic up
daemon=$(status_says 's["fabric"]["pid"]')
wait_for is_empty
before=$(holdings)
expect_status 0 nonic run -- cm_cycles 1000
wait_for is_empty
wait_for holds_as_before
nonic down
