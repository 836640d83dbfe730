# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# An Open MPI job of eight ranks over four hosts, confined to UCX's verbs transports.
# test: slow root timeout=300
. "$NONIC_SOURCE_DIR/tests/wire/hosts.sh"
require mpicc mpirun

make_lan
ip address add 192.0.2.100/24 dev lan
for host in 1 2 3 4; do
	add_host $host
done
keep_fabrics 1 2 3 4

# Stands in for ssh. Open MPI tells hosts apart by their names.
cat >login <<END
#!/bin/bash
n=\${1##*.}
exec unshare --uts sh -c "hostname host\$n && exec $(host_prefix "\$n") sh -c \\"\\\$0\\"" "\${*:2}"
END
chmod +x login

mpicc -O2 -o mpi_check "$NONIC_SOURCE_DIR/tests/applications/mpi_check.c"
expect_status 0 mpirun --allow-run-as-root -n 8 --bind-to none \
	--host 192.0.2.1:2,192.0.2.2:2,192.0.2.3:2,192.0.2.4:2 \
	--mca plm_rsh_agent "$PWD/login" --mca plm_rsh_no_tree_spawn 1 --mca mpi_yield_when_idle 1 \
	--mca pml ucx --mca osc ucx --mca opal_common_ucx_tls any --mca opal_common_ucx_devices any \
	-x UCX_TLS=rc_v,ud_v,self "$(command -v nonic)" run -- "$PWD/mpi_check"
expect_match output '^8 ranks agree$'

# Each rank sends 400,000 bytes to each other rank, and six of those are on other hosts.
for host in 1 2 3 4; do
	(($(counter $host rx_bytes) >= 2 * 6 * 400000)) || fail "host $host received too little"
done
