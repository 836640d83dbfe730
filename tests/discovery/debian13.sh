# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Discovery and inspection again, under Debian 13's libibverbs and iproute2.
# test: slow root
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

for script in discovery/views.py inspect/status.py; do
	"$NONIC_SOURCE_DIR/buildlib/debian13" run "$NONIC_SOURCE_DIR/tests/harness/run-test" -- \
		python3 "$NONIC_SOURCE_DIR/tests/$script"
done
