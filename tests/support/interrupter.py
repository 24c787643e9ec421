"""Runs a command, and sends it a signal when it first reports progress at some stage."""

import os
import sys

from ledger.cli import progress
from ledger.cli.main import run
from ledger.jobs.ingest import job


def main():
    stage, number, *arguments = sys.argv[1:]

    def stop(meter, now, done, total):
        if now.startswith(stage):
            os.kill(os.getpid(), int(number))

    os.dup2(1, 2)  # the test reads both streams as one
    job.PAGES_A_COMMIT = 1
    progress.ProgressMeter.__call__ = stop
    sys.exit(run(arguments))
