"""Text on pictures, in any script that has a font installed."""

import re
import shutil
import subprocess
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

BASELINE = 0.74  # of a line's height
# Words outside ASCII, with the spaces between them: a font for one script seldom has Latin letters too.
_OTHER_SCRIPT = re.compile(r"([^\0-\x7f]+(?: +[^\0-\x7f]+)*)")


@lru_cache(maxsize=512)
def text_mask(text: str, height_px: int) -> np.ndarray:
    """One line of text as ink from 0 to 255, `height_px` tall with its margins."""
    margin = np.zeros((height_px, height_px // 5), np.uint8)
    runs = filter(None, _OTHER_SCRIPT.split(re.sub(r"[\0-\x1f\ud800-\udfff]", " ", text)))
    return np.hstack([margin, *(_run_mask(run, height_px) for run in runs), margin])


@lru_cache(maxsize=512)
def _run_mask(text: str, height_px: int) -> np.ndarray:
    baseline = round(BASELINE * height_px)
    if not text.isascii() and (file := font_for(text)):
        # Pillow joins and orders Arabic and Indic letters, which OpenCV cannot.
        font = ImageFont.truetype(file, round(0.7 * height_px))
        picture = Image.new("L", (round(font.getlength(text)), height_px))
        ImageDraw.Draw(picture).text((0, baseline), text, 255, font, anchor="ls")
        return np.asarray(picture)
    text = text.encode("ascii", "backslashreplace").decode()  # with no font, names can at least be told apart
    face, scale, thickness = cv2.FONT_HERSHEY_SIMPLEX, height_px / 42, max(1, height_px // 20)
    mask = np.zeros((height_px, max(1, cv2.getTextSize(text, face, scale, thickness)[0][0])), np.uint8)
    cv2.putText(mask, text, (0, baseline), face, scale, (255,), thickness, cv2.LINE_AA)
    return mask


@cache
def font_for(text: str) -> str | None:
    """A font file that has every letter: one of the system's, or the one that comes with matplotlib."""
    codes = [ord(letter) for letter in set(text) if letter.isprintable()]
    if shutil.which("fc-list"):
        pattern = f":scalable=true:color=false:charset={' '.join(f'{code:x}' for code in codes)}"
        listed = subprocess.run(["fc-list", "--format=%{file}\n", pattern], capture_output=True, text=True).stdout
        if files := listed.splitlines():
            return min(files, key=lambda file: ("Bold" in file, "Sans" not in file, len(file), file))
    from matplotlib import ft2font, get_data_path

    file = str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
    return file if all(map(ft2font.FT2Font(file).get_char_index, codes)) else None
