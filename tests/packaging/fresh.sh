# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# usage: fresh.sh demo|test
# One of the README's commands, alone, in a minimal Debian that must first get its compiler.
# This takes minutes and repeats what other tests show, so it runs only by hand:
#
#	tests/harness/run-test --root --host-network --timeout 1800 -- \
#		bash "$PWD/tests/packaging/fresh.sh" demo
. "$NONIC_SOURCE_DIR/tests/packaging/common.sh"

fresh_root
clone_into root/srv/nonic
in_root /srv/nonic/build.sh "$1" | tee output
expect_match output '^Installing with apt-get: .*cmake'
