"""A watchdog for one program: on Windows, and for a runner of an earlier release that is still at work.

Usage: python -m specflow_ls.agents.keeper RUNNER_PID PROGRAM ARGUMENT…
"""

import sys

if sys.platform == "win32":
    from specflow_ls.agents.processes.windows_watchdog import main
else:
    import json
    import os
    import signal

    from specflow_ls.agents.processes.watchdog import ENV_VARIABLE, NOT_STARTED, Watchdog, complain, start

    def main(runner: int, argv: list[str]) -> int:
        watchdog, own = Watchdog(), json.loads(os.environ.pop(ENV_VARIABLE, "{}"))
        try:
            program = start(argv, os.environ | own, None, (0, 1, 2))
        except (OSError, ValueError) as error:
            complain(argv, error, 2)
            return NOT_STARTED
        os.close(0)
        signal.signal(signal.SIGALRM, lambda *_: watchdog.take_signal() if os.getppid() != runner else None)
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
        code = watchdog.run(program)
        signal.setitimer(signal.ITIMER_REAL, 0)
        return code


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
