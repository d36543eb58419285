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

    from specflow_ls.agents.processes import ENV_VARIABLE
    from specflow_ls.agents.processes.watchdog import Watchdog

    def main(runner: int, argv: list[str]) -> int:
        os.environ.update(json.loads(os.environ.pop(ENV_VARIABLE, "{}")))
        program, _ = (watchdog := Watchdog()).start([*map(os.fsencode, argv)], os.environb, b".", [0, 1, 2])
        signal.signal(signal.SIGALRM, lambda *_: watchdog.take_signal() if os.getppid() != runner else None)
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
        code = watchdog.watch(program)
        signal.setitimer(signal.ITIMER_REAL, 0)
        return code


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
