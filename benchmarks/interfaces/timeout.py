"""Timing peers in processes of their own, since some would run for hours, in code that no signal interrupts."""

import math
import os
import pickle
import signal
import subprocess
import sys
import warnings

from benchmarks import harness
from benchmarks.interfaces.jobs import Job
from benchmarks.interfaces.peers import peers_of

START_UP = 4.0


def peer_times(job: Job, slow: float) -> dict[str, float]:
    """Of those that are installed; infinite for one that was stopped, having taken over `slow` seconds."""
    times = {}
    for name in peers_of(job):
        command = [sys.executable, "-m", __name__, name]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as peer:
            try:
                # Some need a first run to start their workers.
                answer, _ = peer.communicate(pickle.dumps(job), START_UP + 2 * slow)
            except subprocess.TimeoutExpired:
                os.killpg(peer.pid, signal.SIGTERM)
                times[name] = math.inf
                continue
        if peer.returncode:
            raise RuntimeError(f"{name} failed on {job.name}.")
        if answer:
            times[name] = float(answer)
    return times


def main() -> None:
    warnings.simplefilter("ignore")
    harness.WARM_UP_LIMIT = 0.75  # six runs this long still end before a peer is stopped
    try:
        print(peers_of(pickle.load(sys.stdin.buffer))[sys.argv[1]]())
    except harness.PeerUnavailableError as reason:
        print(f"{sys.argv[1]} is skipped: {reason}", file=sys.stderr)


if __name__ == "__main__":
    main()
