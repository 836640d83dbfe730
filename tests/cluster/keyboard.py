# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Sits at the terminal of a command: keyboard.py interrupt|log-in COMMAND..."""

import os
import pty
import signal
import sys
import time

signal.alarm(60)
pid, terminal = pty.fork()
if not pid:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execvp(sys.argv[2], sys.argv[2:])


def type_until(keys, answer):
    os.write(terminal, keys.encode())
    seen = b""
    while answer.encode() not in seen:
        seen += os.read(terminal, 4096)


if sys.argv[1] == "interrupt":
    while not os.path.exists("ready"):
        time.sleep(0.01)
    os.write(terminal, b"\x03")
    expected = -signal.SIGINT
else:
    type_until("PS1='<$HOSTNAME>'; stty rows 33\n", "<node1>")
    type_until("ssh -T node2 'true </dev/tty' || echo $((3 * 4))x\n", "12x")
    type_until("ssh node2\n", "$ ")
    type_until("PS1='<$HOSTNAME $(stty size)>'\n", "<node2 33 ")
    # Ctrl-C ends the far shell's job, and neither shell.
    type_until("sh -c 'echo $((6 * 7))x; exec sleep 600'\n", "42x")
    type_until("\x03", "<node2 ")
    type_until("exit 5\n", "<node1>")
    type_until("echo status=$?\n", "status=5")
    os.write(terminal, b"exit 9\n")
    expected = 9

assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == expected
