# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A libibverbs whose layout is unknown is refused by name, and is handed no provider.
# test: quick
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

provider=$NONIC_BUILD_DIR/lib/nonic/libnonic.so.1

# expect_refusal FOLDER WHAT
expect_refusal() {
	local library=$NONIC_BUILD_DIR/tests/$1/libibverbs.so.1

	expect_status 0 env LD_PRELOAD="$library $provider" true
	expect_match output "libibverbs 99 \(.*\) has an unknown $2, .* releases 39 to [0-9]+$"
	expect_no_match output registered
}

case_new_private_abi() {
	expect_refusal private-abi-99 "private ABI"
}

case_moved_slots_under_a_known_number() {
	expect_refusal private-abi-59 "table of operations"
}

case_no_libibverbs() {
	expect_status 0 env LD_PRELOAD="$provider" true
	expect_equal "$(cat output)" ""
}

run_cases "$@"
