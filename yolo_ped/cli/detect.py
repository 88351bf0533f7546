"""yolo-ped detect: every head on each picture, with no tracking."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from yolo_ped.cli.settings_flags import add_settings_arguments, settings_and_files
from yolo_ped.errors import InputError
from yolo_ped.files import check_outputs, replacing
from yolo_ped.offline.pictures import find_sources, is_video, read_pictures
from yolo_ped.offline.sinks import box_record
from yolo_ped.offline.video import write_video
from yolo_ped.overlay import draw_boxes
from yolo_ped.perception.classes import class_ids
from yolo_ped.perception.detector import open_detector
from yolo_ped.perception.plan import Plan, whole_frame
from yolo_ped.results import Sighting
from yolo_ped.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", type=Path, nargs="+", help="an image, a video, or a folder of them")
    parser.add_argument("--jsonl", metavar="FILE", type=Path, help="write one line for each image or video frame")
    parser.add_argument("--out", metavar="FOLDER", type=Path, help="write copies with the boxes drawn")
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> int:
    # A bad file gets our one line, not the libraries' many.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "0")
    (cv2 if hasattr(cv2, "setLogLevel") else cv2.utils.logging).setLogLevel(0)
    sources = find_sources(args.paths)
    settings, settings_files = settings_and_files(args, None)
    copies = {path: _copy_path(args.out, name) for path, name in sources.items() if args.out}
    check_outputs([args.jsonl, *copies.values()], [*sources, *settings_files])
    finder, failures, lines = _Finder(settings), 0, 0
    with ExitStack() as stack:
        jsonl = args.jsonl and stack.enter_context(
            stack.enter_context(replacing(args.jsonl)).open("w", encoding="utf-8")
        )
        bar = stack.enter_context(tqdm(unit="frame", leave=False, disable=None))
        bar.total = None if any(map(is_video, sources)) else len(sources)
        for path, name in sources.items():
            boxes = 0
            try:
                for index, sightings in enumerate(finder.find_all(path, copies.get(path))):
                    frame = {"frame": index} if is_video(path) else {}
                    if jsonl:
                        print(
                            json.dumps({"source": name, **frame, "detections": finder.records(sightings)}), file=jsonl
                        )
                    boxes, lines = boxes + len(sightings), lines + 1
                    bar.update()
                bar.write(f"{name}: {boxes} found" + (f" in {index + 1} frames" if frame else ""))
            except InputError as error:
                failures += 1
                if failures == len(sources) and not lines:
                    raise  # and leave an earlier --jsonl as it was
                bar.write(f"yolo-ped: {error}", file=sys.stderr)
    return 1 if failures else 0


def _copy_path(folder: Path, name: str) -> Path:
    flat = "_".join(Path(name).parts).lstrip("/_")
    suffix = ".mp4" if is_video(Path(name)) else ".jpg"
    return folder / (flat.removesuffix(suffix) + suffix)


class _Finder:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._detector = settings.pipeline, open_detector(settings.detector)
        self._reported, _ = class_ids(settings.pipeline.classes, self._detector.facts.names)

    def find_all(self, path: Path, copy: Path | None) -> Iterator[list[Sighting]]:
        with ExitStack() as stack:
            video = stack.enter_context(write_video(copy)) if copy and is_video(path) else None
            for bgr, time_ns in read_pictures(path):
                sightings = self._find(bgr)
                if video:
                    video.add(draw_boxes(bgr, sightings), time_ns)
                elif copy:
                    with replacing(copy) as scratch:
                        scratch.write_bytes(cv2.imencode(".jpg", draw_boxes(bgr, sightings))[1].tobytes())
                yield sightings

    def records(self, sightings: list[Sighting]) -> list[dict[str, object]]:
        several = len(self._reported) > 1
        return [{**box_record(one), **({"label": one.label} if several else {})} for one in sightings]

    def _find(self, bgr: np.ndarray) -> list[Sighting]:
        facts, (height, width) = self._detector.facts, bgr.shape[:2]
        plan = Plan((whole_frame(facts, width, height, self._settings.policy.max_width),))
        found = self._detector.run(bgr, plan, self._settings.min_score or facts.score_threshold)
        return [Sighting(box[:4], box[4], facts.names[box[5]]) for box in found if box[5] in self._reported]
