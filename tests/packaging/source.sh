# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A clone builds with each compiler and installs into a prefix, which still works once it is moved.
# test: slow root timeout=600 name=gcc -- gcc
# test: slow root timeout=600 name=clang -- clang
# test: slow root timeout=600 name=gcc-debian13 -- gcc debian13
# test: slow root timeout=600 name=clang-debian13 -- clang debian13
. "$NONIC_SOURCE_DIR/tests/packaging/common.sh"

compiler=$1
[[ -d clone ]] || clone_into clone
[[ ${2-} != debian13 ]] || exec "$NONIC_SOURCE_DIR/buildlib/debian13" run bash "$0" "$compiler"

require "$compiler"
CC=$compiler quietly cmake -S clone -B build -G Ninja -DCMAKE_INSTALL_PREFIX="$PWD/prefix" \
	-DNONIC_TESTS=OFF -DNONIC_WERROR=ON
quietly cmake --build build
quietly cmake --install build
rm -rf clone build
chmod 755 .
mv prefix moved
expect_working "$PWD/moved"
