"""Many bags, here or on a Dask cluster. One that fails is reported, and the others finish."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from pathlib import Path
from typing import Any

from yolo_ped.errors import InputError
from yolo_ped.offline.evaluate import Task, evaluate
from yolo_ped.offline.summary import BagSummary
from yolo_ped.settings import changed

CONNECT_TIMEOUT_S = 10


def evaluate_here(tasks: list[Task], jobs: int) -> Iterator[BagSummary]:
    """The summaries, in the order of the tasks."""
    jobs = min(jobs, len(tasks))
    if jobs == 1:
        yield from (_evaluate_or_report(task, progress=True) for task in tasks)
        return
    threads = max(1, (os.cpu_count() or 1) // jobs)
    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(_evaluate_apart, [_with_threads(task, threads) for task in tasks])


def evaluate_on_cluster(tasks: list[Task], scheduler: str) -> Iterator[BagSummary]:
    """The workers need this package, and must see every file at the path that it has here."""
    try:
        from dask.distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install this package with its `cluster` extra") from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {scheduler}: {error}") from None
    with client:
        # Dask gives each task one of a worker's threads.
        futures = [client.submit(_evaluate_or_report, _with_threads(_absolute(task), 1), pure=False) for task in tasks]
        for task, future in zip(tasks, futures, strict=True):
            failure = future.exception()
            yield _failed(task, failure) if failure else future.result()


def _absolute(task: Task) -> Task:
    """A worker has a working directory of its own."""
    paths: dict[str, Any] = {name: value.absolute() for name, value in vars(task).items() if isinstance(value, Path)}
    named = {"model": task.settings.detector.model, "inputs.calibration_file": task.settings.inputs.calibration_file}
    files = {name: Path(value).expanduser() for name, value in named.items() if value}
    settings = changed(task.settings, {name: str(file.absolute()) for name, file in files.items() if file.exists()})
    return replace(task, settings=settings, **paths)


def _with_threads(task: Task, threads: int) -> Task:
    return replace(task, settings=changed(task.settings, {"threads": task.settings.detector.threads or threads}))


def _evaluate_apart(task: Task) -> BagSummary:
    """In a process of its own: in a shared pool, one that is killed for its memory takes every other task with it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(_evaluate_or_report, task).result()
        except BrokenProcessPool:
            return BagSummary(task.name, f"{task.bag}: its process died; it may have run out of memory")


def _evaluate_or_report(task: Task, *, progress: bool = False) -> BagSummary:
    try:
        return evaluate(task, progress=progress)
    except Exception as error:
        return _failed(task, error)


def _failed(task: Task, error: BaseException) -> BagSummary:
    cause = str(error) if isinstance(error, InputError) else f"{task.bag}: {type(error).__name__}: {error}"
    return BagSummary(task.name, " ".join(cause.splitlines()))
