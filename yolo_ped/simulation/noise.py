"""Measure a detector's box noise and misses on a labelled bag, in the terms that the modelled boxes use."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby, pairwise

import numpy as np

from yolo_ped.errors import InputError
from yolo_ped.offline.matching import BagLabels, match
from yolo_ped.offline.replay import Step
from yolo_ped.simulation.conditions import DRIFT_S, BoxNoise, Conditions, edge_unit_px

LEAST_PAIRS = 30
History = list[tuple[float, np.ndarray | None]]  # one person's frames: the time, and the edges' errors unless missed


def measure_noise(steps: Iterable[Step], labels: BagLabels) -> BoxNoise:
    """The labels' own errors count against the detector, and so do people whom others hide."""
    histories: dict[str, History] = defaultdict(list)
    for step in steps:
        truth = labels.truth(step.frame)
        people = truth.people if truth else ()
        pairs = match(people, step.result.sightings)
        for index, person in enumerate(people):
            height_px = person.xyxy[3] - person.xyxy[1]
            if person.track_id is not None and height_px >= Conditions.smallest_px:
                found = step.result.sightings[pairs[index]].xyxy if index in pairs else None
                error = np.subtract(found, person.xyxy) / edge_unit_px(height_px) if found else None
                histories[person.track_id].append((step.time_ns / 1e9, error))
    return fit_noise(list(histories.values()))


def fit_noise(histories: list[History]) -> BoxNoise:
    """A person's mean error is the fixed part. What the next frame repeats of the rest is the drifting part."""
    offsets, rests, products, steps_s, bursts = [], [], [], [], []
    for history in histories:
        bursts += [len(list(run)) for missed, run in groupby(error is None for _, error in history) if missed]
        if found := [error for _, error in history if error is not None]:
            offset = np.mean(found, axis=0)
            offsets += [offset] * len(found)
            rests += [error - offset for error in found]
            for (before_s, before), (after_s, after) in pairwise(history):
                if before is not None and after is not None:
                    products.append((before - offset) * (after - offset))
                    steps_s.append(after_s - before_s)
    if len(products) < LEAST_PAIRS:
        raise InputError(
            f"too few people to measure noise: {len(products)} were found on two frames running, of {LEAST_PAIRS} "
            "needed; the labels must have track_id"
        )
    period_s, varying = float(np.median(steps_s)), float(np.mean(np.square(rests)))
    drifting = float(np.clip(np.mean(products) * np.exp(min(period_s / DRIFT_S, 3)), 0, varying))
    return BoxNoise(
        white=(varying - drifting) ** 0.5,
        drifting=drifting**0.5,
        fixed=float(np.mean(np.square(offsets))) ** 0.5,
        miss_rate=sum(bursts) / sum(map(len, histories)),
        burst_s=period_s * float(np.mean(bursts or [1])),
    )
