# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A finding names its rule and the program's lines, is counted, can be suppressed, and comes as JSON.
# test: quick asan
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

export NONIC_TEST_WRAPPER=env

# line_of WORDS: the line of offender.c that has them as its comment.
line_of() {
	grep -n "/\* $1 \*/" "$NONIC_SOURCE_DIR/tests/findings/offender.c" | cut -d: -f1
}

# expect_frame HEADING FUNCTION WORDS
expect_frame() {
	sed -En "/^  $1 here:\$/,/^ {0,2}[^ ]/p" output >stack
	expect_match stack "^    #[0-9]+ $2 .*/tests/findings/offender.c:$(line_of "$3")\$"
}

# offend STATUS CASE [OPTION]...
offend() {
	expect_status "$1" nonic run --strict "${@:3}" -- offender --brief "offender/$2"
}

# query EXPRESSION: of the findings in found.json. `errors` leaves out what the fixture leaks.
query() {
	python3 -c "import json; found = json.load(open('found.json'))
errors = [f for f in found if f['severity'] == 'error']; print($1)"
}

case_stacks_on_every_model() {
	local options

	for options in nonic mlx5 hns mana 'hns --provider system'; do
		# shellcheck disable=SC2086
		offend 70 changes_a_buffer --model $options
		expect_match output '^  rule send-buffer-changed: a buffer .* belongs to the NIC'
		expect_frame 'the send request was posted to QP [0-9]+' post_inlined inlined
		expect_frame 'the send request was posted to QP [0-9]+' change_a_buffer post
		expect_frame 'the send request was posted to QP [0-9]+' changes_a_buffer caller
		expect_no_match output '#[0-9]+ .*(/preload/|/providers/|/device/|libibverbs|libmlx5)'
	done
}

case_post_and_creation() {
	local model

	for model in nonic mlx5 hns mana; do
		offend 70 never_signals --model $model
		expect_frame 'the send request was posted to .*' never_signals unsignalled
		expect_frame 'QP [0-9]+ was created' never_signals creation
	done
	offend 70 sends_a_stale_datagram --model efa
	expect_frame 'the send request was posted to .*' sends_a_stale_datagram datagram
	expect_frame 'its pages were unmapped' sends_a_stale_datagram unmapping
}

case_each_request_has_its_own_stack() {
	local model

	for model in nonic mlx5 hns mana; do
		offend 70 deregisters_under_a_send --model $model
		expect_frame 'it was deregistered' deregisters_under_a_send deregistration
		expect_frame 'the send request was posted to .*' deregisters_under_a_send 'guilty send'
		expect_frame 'MR 0x[0-9a-f]+ was registered' deregisters_under_a_send registration
		offend 70 deregisters_under_a_receive --model $model
		expect_frame 'the receive was posted' deregisters_under_a_receive 'guilty receive'
	done
	offend 70 deregisters_under_a_shared_receive
	expect_frame 'the receive was posted' deregisters_under_a_shared_receive 'shared receive'
	offend 70 deregisters_after_a_wq_reset
	expect_frame 'the receive was posted' deregisters_after_a_wq_reset 'after the reset'
}

case_stream_does_not_wait_and_is_checked() {
	local model

	for model in nonic mlx5 hns mana; do
		export NONIC_FABRIC=$PWD/$model
		nonic up --strict --model $model
		NONIC_TEST_DAEMON=$(daemon_pid) offend 70 changes_a_buffer_in_a_stream \
			--model $model --findings found.json
		nonic down
		expect_equal "$(query "[(f['rule'], f['count']) for f in errors]")" \
			"[('send-buffer-changed', 1)]"
		expect_match output '8 bytes at 0x[0-9a-f]+030, has changed'
		expect_frame 'the send request was posted to .*' changes_a_buffer_in_a_stream stream
	done
}

case_leak_is_symbolised_after_its_process() {
	NONIC_TEST_COUNT=5 offend 0 leaks
	expect_match output 'leaked on nonic0: PD: 5$'
	expect_frame 'the PD was created' 'rdma::Pool::grow\(int\)' leak
	expect_equal "$(grep -c 'Pool::grow' output)" 1
}

case_stripped_program_gets_addresses_for_addr2line() {
	require strip addr2line
	strip -o stripped "$(command -v offender)"
	expect_status 0 nonic run --strict --findings found.json -- ./stripped offender/leaks
	expect_match output '^    #0 \(.*/stripped\+0x[0-9a-f]+\)$'
	addr2line -e "$(command -v offender)" \
		"$(query "hex(found[0]['stacks'][0]['frames'][0]['address'])")" >place
	expect_match place "offender.c:$(line_of leak)( |\$)"
}

# Also across processes, wherever each was loaded.
case_repeats_are_counted() {
	NONIC_TEST_COUNT=7 expect_status 70 nonic run --strict --findings found.json -- sh -c \
		'offender offender/deregisters_under_a_send; offender offender/deregisters_under_a_send
		offender --brief offender/changes_a_buffer'
	expect_equal "$(query "[(f['rule'], f['count']) for f in errors]")" \
		"[('mr-in-use', 2), ('send-buffer-changed', 7), ('send-buffer-changed', 7)]"
	expect_equal "$(grep -c 'is deregistered while' output)" 1
	expect_match output "^nonic: strict: 2 times: mr-in-use in deregisters_under_a_send .*:$(line_of deregistration)\$"
	expect_match output '^nonic: strict: 3 findings$'
}

case_json() {
	offend 70 deregisters_under_a_send --findings found.json
	expect_equal "$(query "[found[0][key] for key in ('severity', 'program', 'suppressed_by')]")" \
		"['error', 'offender', None]"
	expect_equal "$(query "[found[0]['stacks'][0]['frames'][0][key] for key in ('function', 'line')]")" \
		"['deregisters_under_a_send', $(line_of deregistration)]"
	expect_match output "^nonic: strict: offender\[$(query "found[0]['pid']")\]: $(query "found[0]['message']")\$"

	expect_status 0 nonic run --strict --findings found.json true
	expect_equal "$(query found)" "[]"
	expect_status 125 nonic run --strict --findings missing/found.json touch ran
	expect_match output '^nonic: cannot write missing/found.json: No such file'
	[[ ! -e ran ]] || fail "the program ran"
	expect_status 70 nonic run --strict --findings /dev/full true
	expect_match output 'cannot write /dev/full: No space'
	expect_status 125 nonic run --findings found.json true
	expect_match output '--findings goes with --strict'
}

# A full pipe holds the last complaint back.
case_run_ends_after_its_last_line() {
	python3 - <<-'END'
		import fcntl, os, subprocess, time
		reader, writer = os.pipe()
		os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
		run = subprocess.Popen('nonic run --strict --findings /dev/full true'.split(), stderr=writer)
		os.close(writer)
		time.sleep(0.5)
		assert run.poll() is None, 'the run has ended before its output'
		assert b'cannot write /dev/full' in os.fdopen(reader, 'rb').read()
		assert run.wait() == 70
	END
}

case_finding_comes_while_the_program_runs_and_survives_its_run() {
	mkfifo never
	nonic run --strict --findings found.json -- \
		sh -c 'offender offender/deregisters_under_a_send; exec cat never' >output 2>&1 &
	wait_for grep -q 'was registered here' output
	kill -KILL $!
	wait_for grep -q mr-in-use found.json
}

case_cluster() {
	nonic cluster true 2>/dev/null || skip "namespaces cannot be made"
	expect_status 70 nonic cluster --strict --findings found.json -- \
		nonic exec node2 offender offender/deregisters_under_a_send
	expect_frame 'it was deregistered' deregisters_under_a_send deregistration
	expect_equal "$(query "len(errors)")" 1
}

# suppress STATUS FORMAT: with a file that printf makes.
suppress() {
	# shellcheck disable=SC2059
	printf "$2" >list
	offend "$1" deregisters_under_a_send --suppressions list --findings found.json
}

case_suppressions_match_as_the_sanitizers_do() {
	local entry

	for entry in under_a '^deregisters_*_send$' offender.c '^offender$' '*'; do
		suppress 0 "leak:x\nmr-in-use:$entry\n"
		expect_no_match output 'is deregistered'
		expect_match output '^nonic: strict: [12] suppressed$'
		expect_equal "$(query "found[0]['suppressed_by']")" "mr-in-use:$entry"
	done
	suppress 0 '*:register_memory'
	suppress 70 'leak:*\nmr-in-use:^under_a\nmr-in-use:under_a$\nmr-in-use:und?r\nmr-in-use:[a-z]nder\n#*:*'
	expect_match output 'is deregistered'
}

case_suppressions_as_people_save_them() {
	suppress 0 '\xef\xbb\xbfmr-in-use:under_a_send\r\n'
	suppress 0 '# why\r\r \t MR-in-use : under_a_send\xc2\xa0 # because\r'
	printf '# warum\r\nmr-in-use:under_a_send\r\n' | iconv -t UTF-16 >wide
	offend 0 deregisters_under_a_send --suppressions wide
	offend 0 deregisters_under_a_send --suppressions <(echo 'mr-in-use:*')
}

case_bad_suppressions_are_named() {
	suppress 125 '# one\r\n\r\nmr-in-us:main\r\n'
	expect_match output "^nonic: list:3: there is no rule 'mr-in-us'\$"
	expect_match output 'The rules are .* mr-in-use,'
	suppress 125 'leak:a\nmain \033[2J\n'
	expect_match output "^nonic: list:2: 'main .x1b\[2J' is not RULE:PATTERN\$"
	suppress 125 'leak: # all'
	expect_match output "^nonic: list:1: 'leak:' lacks a pattern"
	suppress 125 'leak:a\nl\0e\0'
	expect_match output '^nonic: list:2: this is not text'
	offend 125 leaks --suppressions missing
	expect_match output '^nonic: cannot read missing: No such file'
	offend 125 leaks --suppressions .
	expect_match output '^nonic: cannot read \.: Is a directory'
	offend 125 leaks --suppressions /dev/zero
	expect_match output 'at most 1 MiB'
}

run_cases "$@"
