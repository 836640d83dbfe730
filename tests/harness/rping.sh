# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The tests' rping has its repair. Without it, other tests would only fail now and then.
# test: quick
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

require rping
nonic run -- env LD_BIND_NOW=1 LD_DEBUG=bindings rping >output 2>&1 || :
expect_match output 'file /usr/bin/rping .* to .*/open_channel\.so .*rdma_destroy_event_channel'
