"""The time limit and the progress display of long work."""

import math
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 1.0


class OutOfTimeError(Exception):
    """Raised inside a search when its time is up; the driver catches it."""


def cut_short_by(stop: BaseException, result: str) -> str:
    cause = "was interrupted" if isinstance(stop, KeyboardInterrupt) else "reached its time limit"
    return f"The search {cause}; this is the best {result} so far."


class Watch:
    """Long loops call `tick`, which draws the progress and enforces the time limit.

    With `progress=None`, progress shows on a terminal or in a notebook once the work has lasted a second.
    """

    def __init__(
        self, time_limit: float | None = None, progress: bool | None = False, status: str = "Searching"
    ) -> None:
        now = time.monotonic()
        self.limited = time_limit is not None
        self._deadline = math.inf if time_limit is None else now + time_limit
        self._show_at = now + QUIET_SECONDS if progress is None else now if progress else math.inf
        self._forced = bool(progress)
        self._bar: Progress | None = None
        self.status = status
        self.share: float | None = None
        self.step: tuple[float, float] | None = None
        """The share of the work done before the current step, and the step's own. None if the search sets `share`."""

    def tick(self) -> None:
        now = time.monotonic()
        if now >= self._show_at:
            self._show_at = now + 0.1
            self._draw()
        if now >= self._deadline:
            raise OutOfTimeError

    def advance(self, part: float) -> None:
        """Tick, with this part of the current step done."""
        if self.step is not None:
            self.share = self.step[0] + self.step[1] * part
        self.tick()

    def _draw(self) -> None:
        if self._bar is None:
            if not (self._forced or sys.stderr.isatty() or "ipykernel" in sys.modules):
                self._show_at = math.inf
                return
            self._bar = _start_bar(transient=not self._forced)
        if (self.share or 0) < self._bar.tasks[0].completed:  # of a search of unknown length, each step is shown
            self._bar.reset(self._bar.task_ids[0])
        total = None if self.share is None else 1.0
        self._bar.update(self._bar.task_ids[0], description=self.status, total=total, completed=self.share)

    def close(self) -> None:
        if self._bar is not None:
            self._draw()
            self._bar.stop()


def _start_bar(transient: bool) -> "Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(compact=True),
        console=Console(stderr=True),
        transient=transient,
        redirect_stdout=False,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
