# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What make-deb and make-rpm share. To be sourced, with their arguments: [OUTPUT-DIRECTORY]
set -euo pipefail

source_dir=$(readlink -f "${BASH_SOURCE[0]%/*}/..")
version=$(sed -n 's/^project(nonic VERSION \([0-9.]*\).*/\1/p' "$source_dir/CMakeLists.txt")
output=${1:-$source_dir/build/packages}
mkdir -p "$output"
output=$(readlink -f "$output")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# expect_version FILE VERSION
expect_version() {
	[[ $2 == "$version" ]] && return
	echo "${0##*/}: $1 has version $2, but CMakeLists.txt has $version" >&2
	exit 1
}

# Prints the working tree as a tar archive, under nonic-VERSION/.
source_archive() {
	tar -C "$source_dir" -c --exclude-vcs --anchored --exclude=./build \
		--transform="flags=r;s|^\.|nonic-$version|" .
}

# deliver FILE...
deliver() {
	local file

	for file; do
		cp "$file" "$output"
		echo "$output/${file##*/}"
	done
}
