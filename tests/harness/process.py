"""Child processes that cannot outlive this one."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# A watcher in the child's process group reads a pipe that only we can write to. The pipe ends when we
# do, even by SIGKILL. The watcher also keeps the group's id from being reused until we kill the group.
_TETHER = '( (read -r _ <"/dev/fd/$0"; kill -KILL 0) >/dev/null 2>&1 & ); exec "$@"'


def stop_passing_on_ignored_signals() -> None:
    """A run in the background or under nohup ignores some signals, and tests send those to its children.

    A handler that does nothing has the same effect here, but is not inherited.
    """
    for number in (
        signal.SIGHUP,
        signal.SIGINT,
        signal.SIGQUIT,
        signal.SIGTSTP,
        signal.SIGTTIN,
        signal.SIGTTOU,
    ):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


class Process(subprocess.Popen[str]):
    """A text-mode `Popen` whose process group is killed by `stop`, by leaving `with`, or when we die."""

    def __init__(self, command: Sequence[str | Path], **options: Any) -> None:
        watched, held = os.pipe()
        self._tether = os.fdopen(held, "wb")
        try:
            super().__init__(
                ["sh", "-c", _TETHER, str(watched), *command],
                pass_fds=[watched],
                start_new_session=True,
                encoding="utf-8",
                **options,
            )
        finally:
            os.close(watched)

    def pause(self) -> None:
        """Freeze the process, and return once it has stopped."""
        self.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def resume(self) -> None:
        """Let a paused process run again."""
        self.send_signal(signal.SIGCONT)

    def stop(self) -> None:
        """Kill the process and its children, and wait for it. May be called twice."""
        if not self._tether.closed:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._tether.close()
        self.wait()

    def __exit__(self, *exception: Any) -> None:
        self.stop()
        with contextlib.suppress(BrokenPipeError):
            super().__exit__(*exception)
