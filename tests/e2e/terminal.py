"""Runs waystation on a terminal of its own, where it can be watched and sent Ctrl-C."""

import fcntl
import os
import pty
import select
import subprocess
import termios
from typing import Any

from harness import COMMAND, TIMEOUT_SECONDS, Argument


class Terminal:
    def __init__(self, *arguments: Argument, **options: Any) -> None:
        self.descriptor, its_end = pty.openpty()
        self.shown = b""
        self.process = subprocess.Popen(
            [str(argument) for argument in (COMMAND, *arguments)],
            stdin=its_end,
            stdout=its_end,
            stderr=its_end,
            start_new_session=True,
            preexec_fn=take_terminal,
            **options,
        )
        os.close(its_end)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.descriptor)

    def read(self) -> bool:
        """False at the end, which a terminal gives as an error."""
        assert select.select([self.descriptor], [], [], TIMEOUT_SECONDS)[0], self.shown[-2000:]
        try:
            self.shown += os.read(self.descriptor, 1 << 16)
        except OSError:
            return False
        return True

    def wait_for(self, text: str) -> None:
        while text.encode() not in self.shown:
            assert self.read(), self.shown[-2000:]

    def interrupt(self) -> str:
        """Types Ctrl-C, and returns all that was shown by the time that the command ended."""
        os.write(self.descriptor, b"\x03")
        while self.read():
            pass
        self.status = self.process.wait()
        return self.shown.decode()


def take_terminal() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
