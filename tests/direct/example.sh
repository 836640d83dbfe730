# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The direct verbs example builds and runs as its opening comment says.
# test: quick
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

require cc pkg-config
read -ra flags < <(PKG_CONFIG_PATH=$NONIC_BUILD_DIR/lib/pkgconfig pkg-config --cflags --libs libnonic)
cc -Wall -Werror "$NONIC_SOURCE_DIR/examples/direct_verbs.c" "${flags[@]}"

expect_status 0 nonic run -- ./a.out
expect_equal "$(cat output)" "received 24 bytes: hello through the rings"
expect_status 0 nonic run --fabric page --engine daemon -- ./a.out
expect_equal "$(cat output)" "received 24 bytes: hello through the rings"
