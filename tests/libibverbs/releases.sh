# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# One build of the provider, under each libibverbs that conda-forge has built.
# Arguments: the releases to try, all of them by default.
# test: slow root host-network timeout=900
. "$NONIC_SOURCE_DIR/tests/harness/lib.sh"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/nonic/conda
(($#)) || set -- 53 57 59 61 63 64 65

fetch() {
	local prefix=$cache/rdma-core-$1

	[[ -e $prefix/lib/libibverbs.so.1 ]] && return
	command -v micromamba >/dev/null || skip "micromamba is needed to fetch rdma-core $1"
	micromamba create --quiet --yes --root-prefix "$cache" --prefix "$prefix" \
		--override-channels --channel conda-forge "rdma-core=$1" >fetch.log 2>&1 ||
		fail "fetching rdma-core $1:"$'\n'"$(tail fetch.log)"
}

# The cases run as another user, who cannot read the cache.
libraries=$(mktemp -d /tmp/nonic-libibverbs.XXXXXX)
trap 'rm -rf "$libraries"' EXIT
chmod 755 "$libraries"

for release; do
	fetch "$release"
	folder=$libraries/$release
	mkdir -m 755 "$folder"
	cp -a "$cache/rdma-core-$release"/lib/{libibverbs,libnl-3,libnl-route-3}.so.* "$folder"
	[[ $(readlink "$folder/libibverbs.so.1") == libibverbs.so.1.*.$release.* ]] ||
		fail "conda-forge gave $(readlink "$folder/libibverbs.so.1") for release $release"
	LD_LIBRARY_PATH=$folder ldd "$(command -v behaviour)" >loaded
	expect_match loaded "$folder/libibverbs"

	echo "libibverbs $release"
	"$NONIC_SOURCE_DIR/tests/harness/run-test" --build "$NONIC_BUILD_DIR" -- \
		env LD_LIBRARY_PATH="$folder" behaviour --brief
done
