# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Drives dpdk-testpmd at its prompt: testpmd.py [--devargs ARGS] CASE... -- OPTION...

The options are nonic run's, and name the model.
"""
import argparse
import os
import pty
import re
import select
import subprocess
import sys
import time

QUEUES = 4
BURST = 32
PATIENCE = 60
PROMPT = b"testpmd> "
# How many packets a queue must receive to count as forwarding: its ring, many times over.
ENOUGH = 5000


def at_prompt(output):
    return output.endswith(PROMPT)


class Testpmd:
    def __init__(self, run_options, devargs):
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:64]))
        self.terminal, theirs = pty.openpty()
        self.process = subprocess.Popen(
            ["nonic", "run", *run_options, "--", "dpdk-testpmd", f"--lcores=(0-1)@({cpus})",
             "--no-huge", "-m", "256", "--no-shconf", "--no-telemetry",
             "-a", ",".join(["7e57:00:00.0", *devargs]), "--", "-i", "--total-num-mbufs=16384",
             f"--rxq={QUEUES}", f"--txq={QUEUES}", "--rxd=512", "--txd=512", "--rss-udp",
             "--txonly-multi-flow"],
            stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self.log = self.read_until(at_prompt)
        self.ports = range(int(re.search(r"available ports: (\d+)",
                                         self.ask("show port summary all"))[1]))
        assert self.ports, "no port was probed"

    def read_until(self, done):
        output = b""
        while not done(output):
            assert select.select([self.terminal], [], [], PATIENCE)[0], f"silent after {output}"
            try:
                output += os.read(self.terminal, 65536)
            except OSError:
                break
        return output.decode(errors="replace")

    def ask(self, command, done=at_prompt):
        os.write(self.terminal, command.encode() + b"\n")
        answer = self.read_until(done)
        self.log = self.log[-20000:] + answer
        assert "Bad arguments" not in answer and "Command not found" not in answer, command
        return answer

    def received(self):
        """The packets that each queue of each port has received, as one list."""
        streams = re.findall(r"RX Port= *(\d+)/Queue= *(\d+).*\s+RX-packets: (\d+)",
                             self.ask("show fwd stats all"))
        counts = {(int(port), int(queue)): int(count) for port, queue, count in streams}
        return [counts.get((port, queue), 0) for port in self.ports for queue in range(QUEUES)]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(counts := self.received()):
            assert time.monotonic() < deadline, f"the queues have received {counts}"
            time.sleep(0.05)
        return counts

    def forward_until(self, condition):
        """Sends a burst on every queue, and lets those packets circle. Counts restart at 0."""
        self.ask("start tx_first")
        counts = self.wait_until(condition)
        self.ask("stop")
        return counts

    def reconfigure(self, *commands):
        for command in "port stop all", *commands, "port start all":
            self.ask(command)

    def quit(self):
        self.ask("quit")
        assert self.process.wait(PATIENCE) == 0


def all_busy(counts):
    return min(counts) >= ENOUGH


def case_forward(pmd):
    assert re.search(r"Link status: up", pmd.ask("show port info 0"))
    pmd.forward_until(all_busy)


def case_restart(pmd):
    for _ in range(2):
        pmd.reconfigure()
        pmd.forward_until(all_busy)


def case_inline(pmd):
    """With txq_inline_max and txqs_min_inline, WQEs mix inline bytes with pointers."""
    for lengths in "64", "60,8,300,10", "1200":
        pmd.ask(f"set txpkts {lengths}")
        pmd.forward_until(all_busy)
        pmd.reconfigure()
    pmd.ask("set txpkts 64")


def case_jumbo(pmd):
    """Frames of 9,000 bytes are gathered from five mbufs and scattered into five."""
    pmd.reconfigure("port config 0 rx_offload scatter on", "port config 0 tx_offload multi_segs on",
                    "port config mtu 0 9000")
    pmd.ask("set txpkts 2000,2000,2000,2000,1000")
    pmd.ask("clear port stats 0")
    pmd.forward_until(lambda counts: min(counts) >= 10 * BURST)
    packets, size = re.search(r"RX-packets: (\d+) .* RX-bytes: +(\d+)",
                              pmd.ask("show port stats 0")).groups()
    assert int(size) == 9000 * int(packets)


def case_redirection(pmd):
    """The table decides the queue, and can spread over a number that is no power of two."""
    pmd.ask("port config 0 rss reta " + ",".join(f"({entry},2)" for entry in range(QUEUES)))
    counts = pmd.forward_until(lambda counts: sum(counts) >= ENOUGH)
    assert counts[2] == sum(counts), counts
    pmd.reconfigure("port config all rxq 3", "port config all txq 3")
    pmd.forward_until(lambda counts: all_busy(counts[:3]))


def case_flow(pmd):
    """A queue rule takes what it matches from RSS, until it is destroyed."""
    rule = "flow create 0 ingress pattern eth / {} / end actions queue index {} / end"
    for near_miss in ("ipv4 dst is 198.18.0.2 / udp dst is 10",
                      "ipv4 dst is 198.18.0.3 / udp dst is 9",
                      "ipv4 dst is 198.18.0.2 / tcp dst is 9",
                      "ipv6 / udp dst is 9",
                      "vlan vid is 5 / ipv4 / udp dst is 9"):
        assert "created" in pmd.ask(rule.format(near_miss, 1))
    assert "created" in pmd.ask(rule.format("ipv4 dst is 198.18.0.2 / udp dst is 9", 2))
    assert "created" not in pmd.ask(rule.format("ipv4 / udp / vxlan vni is 7", 1))
    counts = pmd.forward_until(lambda counts: sum(counts) >= ENOUGH)
    assert counts[2] == sum(counts), counts
    pmd.ask("flow flush 0")
    pmd.forward_until(all_busy)


def case_actions(pmd):
    """A rule spreads over queues of its own, and its mark reaches the program."""
    rule = "flow create 0 ingress pattern eth / ipv4 / udp dst is 9 / end actions {} / end"
    pmd.ask("set fwd rxonly")
    pmd.ask("set verbose 1")
    assert "created" in pmd.ask(rule.format("mark id 77 / rss queues 1 3 end"))
    # The forwarding thread's lines cut into the prompt, which is written letter by letter.
    dump = pmd.ask("start tx_first", lambda output: output.count(b"ol_flags") == BURST * QUEUES)
    pmd.ask("stop", lambda output: b"Done." in output and at_prompt(output))
    assert dump.count("FDIR matched ID=0x4d") == BURST * QUEUES
    assert set(re.findall(r"Receive queue=0x(\d)", dump)) == {"1", "3"}
    pmd.ask("set verbose 0")
    pmd.ask("flow flush 0")
    pmd.ask("set fwd io")


def case_count(pmd):
    """Only Verbs flows can count without DevX."""
    assert "created" in pmd.ask("flow create 0 ingress pattern eth / ipv4 / end"
                                " actions count / drop / end")
    dropped = f"hits: {BURST * QUEUES}\r"
    assert not any(pmd.forward_until(lambda _: dropped in pmd.ask("flow query 0 0 count")))
    pmd.ask("flow flush 0")


def case_missed(pmd):
    """Frames that find no buffer show as missed."""
    pmd.ask("set fwd txonly")
    pmd.forward_until(lambda _: re.search(r"RX-missed: [1-9]", pmd.ask("show port stats 0")))
    pmd.ask("set fwd io")


def case_ping(pmd):
    """The kernel, at the other end of tap0, resolves and pings testpmd."""
    pmd.ask("set fwd icmpecho")
    pmd.ask("start")
    subprocess.run(["ping", "-c", "3", "-i", "0.2", "-w", str(PATIENCE), "-I", "tap0",
                    "192.0.2.2"], check=True)
    pmd.ask("stop")


def main():
    separator = sys.argv.index("--")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devargs", action="append", default=[])
    parser.add_argument("cases", nargs="+")
    options = parser.parse_args(sys.argv[1:separator])
    pmd = Testpmd(sys.argv[separator + 1:], options.devargs)
    try:
        for case in options.cases:
            globals()[f"case_{case}"](pmd)
        pmd.quit()
    except BaseException:
        print(pmd.log)
        pmd.process.kill()
        raise


if __name__ == "__main__":
    main()
