"""A PostgreSQL instance of the tests' own, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import require

PASSWORD = "correct-horse-battery"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Cluster:
    def __enter__(self):
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")), shutil.which("pg_ctl")]
        require(found[0], "PostgreSQL's server programs")
        self._programs = Path(found[0]).parent
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="kledger-pg-"))
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = free_port()
        self._run(
            "initdb", "-U", "ledger", "-A", "scram-sha-256", "--pwfile", "password", "-N", "data"
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        # -F turns fsync off. What the server has written outlives `crash`, which spares the kernel.
        options = f"-F -h 127.0.0.1 -p {self.port} -k {self._folder}"
        self._run("pg_ctl", "start", "-D", "data", "-w", "-l", "log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def database(self, name):
        import psycopg

        server = f"postgresql://ledger:{PASSWORD}@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    @contextmanager
    def frozen(self):
        """Its processes are stopped, and their connections stay open."""
        first = int((self._folder / "data/postmaster.pid").read_text().split()[0])
        children = Path(f"/proc/{first}/task/{first}/children")
        require(children.exists(), "Linux's list of a process's children")
        os.kill(first, signal.SIGSTOP)
        stopped = [first, *map(int, children.read_text().split())]
        try:
            for process in stopped:
                os.kill(process, signal.SIGSTOP)
            yield
        finally:
            for process in reversed(stopped):
                os.kill(process, signal.SIGCONT)

    @contextmanager
    def pooled(self, url):
        """The URL of that database behind PgBouncer, in transaction mode."""
        program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
        require(program, "PgBouncer")
        port = free_port()
        (self._folder / "users").write_text(f'"ledger" "{PASSWORD}"\n')
        (self._folder / "pooler.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n"
        )
        command = [program, "--quiet", "pooler.ini"]
        with subprocess.Popen(command, cwd=self._folder, user=self._user) as pooler:
            try:
                while pooler.poll() is None:
                    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                        break
                    time.sleep(0.02)
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.kill()

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )
