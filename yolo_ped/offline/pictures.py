"""The pictures in image files, folders and videos."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from yolo_ped.errors import InputError
from yolo_ped.messages.images import check_size, decode_picture
from yolo_ped.messages.message import BadMessage
from yolo_ped.offline.labels import IMAGE_SUFFIXES

STILL_SUFFIXES = (*IMAGE_SUFFIXES, ".ppm", ".pgm", ".jfif")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg", ".ts", ".wmv", ".h264", ".gif")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def find_sources(paths: list[Path]) -> dict[Path, str]:
    """Each file with its name: its own, or its whole path where two have the same."""
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        found = _files_under(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: holds no images or videos")
        files += found
    uses = Counter(file.name for file in set(files))
    return {file: file.name if uses[file.name] == 1 else str(file) for file in files}


def read_pictures(path: Path) -> Iterator[tuple[np.ndarray, int]]:
    """Each picture, upright, with its time in ns."""
    try:
        if is_video(path):
            yield from _video_frames(path)
        else:
            yield decode_picture(path.read_bytes(), upright=True), 0
    except (BadMessage, OSError) as error:
        raise InputError(f"{path}: {error}") from None


def _files_under(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in STILL_SUFFIXES + VIDEO_SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]


def _video_frames(path: Path) -> Iterator[tuple[np.ndarray, int]]:
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    if not video.isOpened():
        raise BadMessage("not a video that OpenCV can read")
    check_size(int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    count, declared = 0, int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    while (read := video.read())[0]:
        count += 1
        yield read[1], round(video.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
    # Many containers only estimate their length, so a few frames fewer is no damage.
    if not count or count < 0.9 * declared - 2:
        raise BadMessage(f"only {count} of {declared} frames could be read")
