# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# rdma-core's own test suite, as the distribution ships it. Arguments are patterns of test names.
# test: quick timeout=300
# test: slow root timeout=600 name=debian13 -- --debian13
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"
move_to_debian13_if_asked "$@"
require ip rdma

shipped=/usr/share/doc/rdma-core/tests
[[ -e $shipped/__init__.py ]] || skip "python3-pyverbs has left no tests in $shipped"
cp -r "$shipped" tests
find tests -name '*.gz' -exec gunzip {} +

# The suite runs its raw packet tests only if it believes that it is root.
as_root=(unshare --map-root-user)
"${as_root[@]}" true 2>/dev/null || as_root=()

"${as_root[@]}" nonic run -- /usr/bin/python3 "$NONIC_SOURCE_DIR/tests/pyverbs/judge.py" "$@"
