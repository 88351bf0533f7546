"""Write pictures as a video that plays at the camera's own rate."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from yolo_ped.errors import InputError
from yolo_ped.files import replacing

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
FRAMES_TO_TIME = 6
FALLBACK_HZ = 10.0


class VideoWriter:
    """One video frame for each picture. Pictures of another size than the first are fitted to it."""

    def __init__(self, path: Path) -> None:
        self.frames = 0
        self._path = path
        self._waiting: list[tuple[np.ndarray, int]] = []
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)

    def add(self, bgr: np.ndarray, time_ns: int) -> None:
        self.frames += 1
        self._waiting.append((bgr, time_ns))
        if self.frames >= FRAMES_TO_TIME:
            self._flush()

    def close(self) -> None:
        self._flush()
        if self._writer:
            self._writer.release()

    def _flush(self) -> None:
        for bgr, _ in self._waiting:
            self._writer = self._writer or self._open()
            self._writer.write(_fit(bgr, *self._size))
        self._waiting.clear()

    def _open(self) -> cv2.VideoWriter:
        height, width = self._waiting[0][0].shape[:2]
        self._size = (width + width % 2, height + height % 2)  # the codecs would crop an odd side
        steps_ns = [step for step in np.diff([time_ns for _, time_ns in self._waiting]) if step > 0]
        rate_hz = float(np.clip(1e9 / np.median(steps_ns), 1, 240)) if steps_ns else FALLBACK_HZ
        codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
        return cv2.VideoWriter(str(self._path), cv2.CAP_FFMPEG, codec, round(rate_hz, 2), self._size)


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in CODECS:
        raise InputError(f"{path}: a video's name must end in {', '.join(CODECS)}")


@contextmanager
def write_video(path: Path) -> Iterator[VideoWriter]:
    check_video_name(path)
    with replacing(path) as scratch:
        scratch.touch()
        video = VideoWriter(scratch.absolute())
        try:
            yield video
        finally:
            video.close()
        if not video.frames:
            raise InputError(f"{path}: there was no frame to write")
        # OpenCV reports neither a full disk nor a missing codec, so the file is asked.
        if cv2.VideoCapture(str(scratch.absolute()), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) != video.frames:
            raise InputError(f"{path}: could not be written; is the disk full, or OpenCV built without FFmpeg?")


def _fit(bgr: np.ndarray, width: int, height: int) -> np.ndarray:
    rows, columns = bgr.shape[:2]
    if not (0 <= width - columns <= 1 and 0 <= height - rows <= 1):
        scale = min(width / columns, height / rows)
        columns, rows = max(1, int(columns * scale)), max(1, int(rows * scale))
        bgr = cv2.resize(bgr, (columns, rows), interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(bgr, 0, height - rows, 0, width - columns, cv2.BORDER_CONSTANT)
