"""perturbed_drives.py BAG FIRST_SEED RUNS [MODEL]

Replay a labelled bag many times, with the twist and without, and print when each run first brakes. One replay is partly
luck, so each run has its own shift of up to 5 px and exposure of 0.5 to 1.2, and three in ten are blurred.
"""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from yolo_ped.offline.matching import BagLabels
from yolo_ped.offline.replay import bag_readings, replay_readings
from yolo_ped.opening import open_pipeline
from yolo_ped.perception.detector import open_detector
from yolo_ped.readings import Frame, Motion, Reading
from yolo_ped.results import Level
from yolo_ped.settings import load_settings


def perturbed(readings: list[Reading], seed: int) -> Iterator[Reading]:
    rng = np.random.default_rng(seed)
    shift = np.column_stack([np.eye(2), rng.integers(-5, 6, 2)])
    exposure, blurred = math.exp(rng.uniform(-0.7, 0.2)), rng.random() < 0.3
    for one in readings:
        if isinstance(one, Frame):
            bgr = cv2.warpAffine(one.bgr, shift, one.bgr.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
            bgr = cv2.convertScaleAbs(bgr, alpha=exposure)
            one = replace(one, bgr=cv2.GaussianBlur(bgr, (0, 0), 0.8) if blurred else bgr)
        yield one


def main(path: Path, seeds: range, model: str = "default") -> None:
    settings = load_settings(None, {"model": model, "threads": 1})  # INT8's rounding varies with the threads
    detector, labels = open_detector(settings.detector), BagLabels(path.with_suffix(".labels.json"))
    readings = list(bag_readings(path, settings))
    print("seed,twist,braked,nearest person's true gap")
    for seed in seeds:
        for twist in (True, False):
            kept = [one for one in readings if twist or not isinstance(one, Motion)]
            steps = replay_readings(perturbed(kept, seed), open_pipeline(settings, detector))
            step, gap_m = next((step for step in steps if step.alert.level is Level.BRAKE), None), math.nan
            if step and (truth := labels.truth(step.frame)):
                ahead_m = min((person.distance_m or math.inf for person in truth.people), default=math.nan)
                gap_m = ahead_m + step.result.camera_x_m - settings.pipeline.vehicle.bumper_m
            print(f"{seed},{twist},{step is not None},{gap_m:.1f}", flush=True)


if __name__ == "__main__":
    first, runs = map(int, sys.argv[2:4])
    main(Path(sys.argv[1]), range(first, first + runs), *sys.argv[4:])
