"""Print a Markdown table of the jobs whose names hold all the words given. Times are in milliseconds."""

import argparse
import math
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.harness import PAUSE
from benchmarks.interfaces.calls import INTERFACES, calls
from benchmarks.interfaces.jobs import Job, jobs
from benchmarks.interfaces.timeout import peer_times


def median_time(call: Callable[[], Any]) -> float:
    """After a warm-up. There are too many cells to give each the half second of the main benchmark."""
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]


def peer_cells(job: Job, ours: float) -> list[str]:
    """The fastest peer, its time, and that over ours."""
    slow = max(3, math.ceil(10 * ours))
    if not (times := peer_times(job, slow)):
        return ["", "", ""]
    name = min(times, key=times.__getitem__)
    seconds, over = (slow, "over ") if math.isinf(times[name]) else (times[name], "")
    return [name, f"{over}{1e3 * seconds:,.1f}", f"{over}{seconds / ours:,.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"| Data | Job | {' | '.join(INTERFACES)} | Fastest peer | Its time | Ratio |")
    print(f"|---|---|{'--:|' * len(INTERFACES)}---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for job in jobs():
            if not all(word in f"{job.data_name} {job.name}" for word in arguments.words):
                continue
            found = calls(job, Path(folder, "data.csv"))
            time.sleep(PAUSE)
            times = {name: median_time(call) for name, call in found.items()}
            cells = [f"{1e3 * times[name]:,.1f}" if name in times else "" for name in INTERFACES]
            cells += ["", "", ""] if arguments.no_peers else peer_cells(job, times.get("array", times["pandas"]))
            print(f"| {job.data_name} | {job.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
