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

SLOW = 3.0
"""Seconds. A peer that takes longer is only said to."""
PATIENCE = 2 * SLOW + 4
"""For starting up, a first run that starts its workers, and the timed one."""


def peer_times(job: Job) -> dict[str, float]:
    """Of those that are installed; infinite for one that was stopped."""
    times = {}
    for name in peers_of(job):
        command = [sys.executable, "-m", __name__, name]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as peer:
            try:
                answer, _ = peer.communicate(pickle.dumps(job), PATIENCE)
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
    # Six runs of up to this long still end within the patience.
    harness.WARM_UP_LIMIT = SLOW / 4
    try:
        print(peers_of(pickle.load(sys.stdin.buffer))[sys.argv[1]]())
    except harness.PeerUnavailableError as reason:
        print(f"{sys.argv[1]} is skipped: {reason}", file=sys.stderr)


if __name__ == "__main__":
    main()
