"""Threads for work that releases the interpreter's lock, and processes for the rest. Neither oversubscribes."""

import contextvars
import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from varsel.errors import InputError, require_number

NARROW = 300
SMALL_CELLS = 1 << 20

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")

_workers: contextvars.ContextVar[int | None] = contextvars.ContextVar("workers", default=None)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def workers() -> int:
    return _workers.get() or cores()


@contextmanager
def using_workers(n_jobs: int | None) -> Iterator[None]:
    """As in joblib, -1 is every core and -2 all but one. None changes nothing."""
    token = _workers.set(_workers.get() if n_jobs is None else n_jobs if n_jobs > 0 else max(cores() + 1 + n_jobs, 1))
    try:
        yield
    finally:
        _workers.reset(token)


@cache
def _libraries(with_scipy: bool) -> Any:
    """Finding the loaded libraries is slow, so it is repeated only once SciPy has brought its own BLAS."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def with_workers(function: Callable[P, U]) -> Callable[P, U]:
    """Make the function's keyword `n_jobs` hold for all that it does."""

    @wraps(function)
    def limited(*arguments: P.args, **keywords: P.kwargs) -> U:
        n_jobs: Any = keywords.get("n_jobs")
        if n_jobs is None:
            return function(*arguments, **keywords)
        if not require_number("n_jobs", n_jobs, whole=True):
            raise InputError("n_jobs is 0; give a number of cores, or -1 for all.")
        with using_workers(n_jobs), serial_blas if n_jobs == 1 else nullcontext():
            return function(*arguments, **keywords)

    return limited


class _SerialBlas:
    """BLAS has one setting for the whole process, so the first to enter lowers it and the last to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limits.enter_context(_libraries("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


serial_blas = _SerialBlas()


def blas_for(n_rows: int, n_columns: int) -> AbstractContextManager[None]:
    """On narrow or small matrices BLAS's threads gain little, and stall a search tenfold if a core is busy."""
    return serial_blas if n_columns <= NARROW or n_rows * n_columns <= SMALL_CELLS else nullcontext()


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(count)


def submit(function: Callable[..., U], *arguments: Any) -> Future[U]:
    """Start a call on a thread that has one core, also for nested work. With one worker, it is made at once."""
    if workers() == 1:
        done: Future[U] = Future()
        done.set_result(function(*arguments))
        return done
    # The copy carries NumPy's error state along.
    context = contextvars.copy_context()
    context.run(_workers.set, 1)
    return _pool(workers(), os.getpid()).submit(context.run, function, *arguments)


def threaded_map(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """The results in order, with only a few items in flight."""
    count = workers()
    if count == 1 or (isinstance(items, Sized) and len(items) < 2):
        yield from map(function, items)
        return
    pending: deque[Future[U]] = deque()
    with serial_blas:
        try:
            for item in items:
                pending.append(submit(function, item))
                if len(pending) > count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


_processes_started: list[bool] = []


def is_worth_spreading(seconds_ahead: float, seconds_so_far: float = 0.0) -> bool:
    """Whether Python work should go to joblib's workers, which take a second or two to start and then stay."""
    if workers() == 1:
        return False
    if "joblib" in sys.modules and "Dask" in type(sys.modules["joblib"].parallel.get_active_backend()[0]).__name__:
        return seconds_ahead > 0
    return seconds_ahead > 0.05 and (bool(_processes_started) or seconds_ahead + seconds_so_far > 4)


def spread(function: Callable[..., U], tasks: Iterable[tuple[Any, ...]]) -> Iterator[U]:
    """The results in order, from joblib's active back end. Each task has one core, also for nested work."""
    import joblib

    _processes_started[:] = [True]
    backend = joblib.parallel.get_active_backend()[0]
    # A cluster has its own number of cores.
    n_jobs = -1 if "Dask" in type(backend).__name__ and not _workers.get() else workers()
    calls = (joblib.delayed(_on_one_core)(function, *task) for task in tasks)
    if not backend.supports_return_generator:
        yield from joblib.Parallel(n_jobs, batch_size=1)(calls)
        return
    results = joblib.Parallel(n_jobs, batch_size=1, return_as="generator")(calls)
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it before the warning is silenced
            yield result
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of the tasks that a time limit or Ctrl-C cancels
            results.close()


def _on_one_core(function: Callable[..., U], *arguments: Any) -> U:
    with using_workers(1):
        return function(*arguments)
