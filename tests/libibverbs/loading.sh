# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# libibverbs can load the provider by itself, as it would over a kernel driver.
# test: quick
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

require ibv_devinfo
without_preloading=(nonic run -- env NONIC_PROVIDERS=)

"${without_preloading[@]}" ibv_devinfo >output 2>&1 || :
expect_no_match output 'hca_id'
expect_status 0 "${without_preloading[@]}" RDMAV_DRIVERS="$NONIC_BUILD_DIR/lib/nonic/libnonic" ibv_devinfo
expect_match output 'hca_id:\s+nonic0'
