"""The parent of a live shell, run as a script: `reaper.py LIFELINE_FD REPORT_FD END_MARK PACKAGES`.

It is a subreaper, so whatever the shell starts stays its descendant, even after leaving its process group
or session. When the lifeline closes, because the run is over or guidegen was killed, it ends them all.
"""

import contextlib
import ctypes
import os
import signal
import sys
import time

REPORT_FD = 187
"""The shell's side of the report pipe; far from the numbers that steps use."""

_PR_SET_CHILD_SUBREAPER = 36
_GRACE = 2.0
_GIVE_UP = 15.0


def _reap(shell: int, report: int, end_mark: str) -> bool:
    """Collect the children that have ended; true if any are left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            status = os.waitstatus_to_exitcode(ended[1])
            # The shell's end closes what it left half said. An orphan's is an aside: the shell may say more.
            if ended[0] == shell:
                said = f"\0{end_mark}\0exit\0{status}"
            else:
                said = f"{end_mark}:orphan\0{ended[0]}\0{status}"
            with contextlib.suppress(BrokenPipeError):
                os.write(report, f"{said}\0{end_mark}\0".encode())
    except ChildProcessError:
        return False
    return True


def _end_all(shell: int, report: int, end_mark: str) -> None:
    started = time.monotonic()
    asked = set()
    while _reap(shell, report, end_mark) and (waited := time.monotonic() - started) < _GIVE_UP:
        import psutil  # slow to import, and most runs leave nothing behind

        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if waited > _GRACE:
                    process.kill()
                elif process not in asked:
                    asked.add(process)
                    process.terminate()
        time.sleep(0.02)


def main(lifeline: int, report: int, end_mark: str) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "can't become a subreaper")
    os.set_inheritable(lifeline, False)
    os.set_inheritable(report, False)
    shell = os.posix_spawnp(
        "bash",
        ["bash", "--noprofile", "--norc", "-s"],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_DUP2, report, REPORT_FD)],
        setsid=True,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGTERM),
    )
    os.close(0)
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        signal.signal(signal.SIGCHLD, lambda *_: _reap(shell, report, end_mark))
        _reap(shell, report, end_mark)
        os.read(lifeline, 1)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _end_all(shell, report, end_mark)


if __name__ == "__main__":
    sys.path.append(sys.argv[4])
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
