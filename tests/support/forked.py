"""Real processes that start at once, because they are forked from one that has done the imports.

Importing the server takes a second, which is more than most tests then spend on it.
"""

import multiprocessing
import os
import sys

# The parent of the forks is a fresh interpreter, so they inherit no test's patches or threads.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [__name__, "ledger.cli.main", "ledger.server.serve", "ledger.api.handle", "psycopg"]
)


class Forked:
    """Calls a function as a program's `main`, with these arguments. Use it as you would a Popen."""

    def __init__(self, main, *arguments, env=None):
        reading, writing = _CONTEXT.Pipe(duplex=False)
        with reading, writing:
            given = main, [*map(str, arguments)], dict(env or os.environ), writing
            self._process = _CONTEXT.Process(target=_run, args=given, daemon=True)
            self._process.start()
            self.stdout = os.fdopen(os.dup(reading.fileno()))

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self._process.is_alive():
            os.kill(self._process.pid, number)

    def kill(self):
        self._process.kill()

    def wait(self, timeout=None):
        """The exit code, or None if the time ran out."""
        self._process.join(timeout)
        return self.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        self.wait()


def _run(main, arguments, environment, output):
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(output.fileno(), 1)
    sys.stdout = os.fdopen(1, "w", closefd=False)  # the old one still takes itself for a file
    sys.argv[1:] = arguments
    main()
