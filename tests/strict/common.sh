# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Runs the cases of a program of mistakes under --strict. $program is the name of their file, and of
# the program too unless $binary is set.
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"
use_model_if_asked "$@"

export NONIC_TEST_WRAPPER=env MLX5_DEBUG_FILE=/dev/null
strict=(nonic run --model "$model" --strict)

# rules_in FILE: the rules of a run's findings, leaks aside.
rules_in() {
	python3 -c 'import json, sys
print(*(f["rule"] for f in json.load(sys.stdin) if f["rule"] != "leak"))' <"$1"
}

# reports STATUS RULES COMMAND...
reports() {
	expect_status "$1" "${strict[@]}" --findings found.json -- "${@:3}"
	[[ $(rules_in found.json) == "$2" ]] || fail "${*:3} did not get just '$2':"$'\n'"$(cat output)"
}

# names STATUS CASE RULE REGEX: the finding also has a line of the case.
names() {
	reports "$1" "$3" "${binary:-${program:?}}" "$program/$2"
	expect_match output 'failed: 0'
	expect_match output "$4"
	expect_match output "#[0-9]+ .*tests/strict/$program\.c:[0-9]+"
}

finds() {
	names 70 "$@"
}

warns() {
	names 0 "$@"
}

# shows CASE: the case asserts its own symptom.
shows() {
	reports 0 '' "$program" "$program/$1"
}

twins_are_silent() {
	reports 0 '' "$program" --brief "$program/*_twin"
}

need_watchpoints() {
	nonic doctor >checks || :
	expect_match checks '^(ok|warning) +watchpoints '
	grep -qE '^ok +watchpoints' checks || skip "this machine gives no watchpoints"
}
