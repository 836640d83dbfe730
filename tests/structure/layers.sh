# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Only the kernel's ABI lies between the providers and the device, and programs load little else.
# test: quick
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"
require readelf

# forbid FOLDER REGEX: no file of the folder includes such a header.
forbid() {
	grep -rqE '^#\s*include' "$NONIC_SOURCE_DIR/$1" || fail "$1 has no sources"
	! grep -rnE "^#\s*include\s*[<\"](\.\./)*($2)" "$NONIC_SOURCE_DIR/$1" || fail "$1 includes $2"
}

forbid providers 'device/|preload/|tools/'
forbid device 'infiniband/|providers/|preload/|rdma/rdma_(cma|verbs)'
forbid preload 'infiniband/|providers/'
forbid kernel-headers 'device/|preload/|providers/|infiniband/'

for library in preload engine heap; do
	readelf -d "$NONIC_BUILD_DIR/lib/nonic/libnonic-$library.so" |
		sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' >needed
	expect_match needed '^libc\.so'
	# Fedora has libdeflate only as a shared library.
	! grep -vE '^(lib(c|dl|pthread|deflate)\.so|ld-linux)' needed ||
		fail "the $library library needs more than libc"
done
