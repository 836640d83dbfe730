# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Registering a sparse file that its file system cannot fill fails then, and not in a peer later.
# test: quick
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

unshare --map-root-user --mount true 2>/dev/null || skip "user namespaces are not available"

cat >register.py <<'END'
import ctypes, errno, mmap, os
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD

pd = PD(Context(name="nonic0"))
for size in 512 << 10, 8 << 20:
    fd = os.open(f"small/{size}", os.O_RDWR | os.O_CREAT)
    os.ftruncate(fd, size)
    memory = mmap.mmap(fd, size)
    try:
        MR(pd, size, 1, address=ctypes.addressof(ctypes.c_char.from_buffer(memory))).close()
        print(size, "registered")
    except Exception as error:
        print(size, errno.errorcode[error.error_code])
END
python3 -c 'import pyverbs' 2>/dev/null || skip "pyverbs is not installed"
mkdir small
unshare --map-root-user --mount sh -c \
	'mount -t tmpfs -o size=1m tmpfs small && nonic run --verbose -- python3 register.py' \
	>output 2>&1
expect_match output '^524288 registered'
expect_match output '^8388608 ENOMEM'
expect_match output 'file system is full'
