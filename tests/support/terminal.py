"""Running a command as if at a terminal."""

import contextlib
import os
import pty
import subprocess


def drawn_by(*command):
    """What the command writes to standard error, when that is a terminal."""
    screen, terminal = pty.openpty()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal)
    os.close(terminal)
    drawn = b""
    with contextlib.suppress(OSError):  # Linux's way to say that the other end has closed
        while piece := os.read(screen, 4096):
            drawn += piece
    os.close(screen)
    assert process.wait() == 0, drawn
    return drawn.decode()
