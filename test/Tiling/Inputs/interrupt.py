"""Runs a command on a terminal, and interrupts it once it shows progress."""

import os
import pty
import signal
import subprocess
import sys

reader, terminal = pty.openpty()
process = subprocess.Popen(sys.argv[1:], stderr=terminal)
os.close(terminal)
shown = b""
while b"above the lower bound" not in shown:
    shown += os.read(reader, 1024)
process.send_signal(signal.SIGINT)
while process.poll() is None:
    try:
        os.read(reader, 1024)
    except OSError:
        break
sys.exit(process.wait())
