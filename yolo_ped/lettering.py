"""Text on pictures, in any script."""

import shutil
import subprocess
from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont


@lru_cache(maxsize=512)
def text_mask(text: str, height_px: int) -> np.ndarray:
    """One line of text as ink from 0 to 255, `height_px` tall with its margins."""
    margin, baseline = height_px // 5, round(0.74 * height_px)
    if file := _font_file("".join(sorted({c for c in text if not c.isascii() and c.isprintable()}))):
        # Pillow joins and orders Arabic and Indic letters, which OpenCV cannot.
        font = ImageFont.truetype(file, round(0.7 * height_px))
        picture = Image.new("L", (round(font.getlength(text)) + 2 * margin, height_px))
        ImageDraw.Draw(picture).text((margin, baseline), text.replace("\n", " "), 255, font, anchor="ls")
        return np.asarray(picture)
    # OpenCV 5's own font also has Greek, Cyrillic, Chinese, Japanese and Korean.
    face, scale, thickness = cv2.FONT_HERSHEY_SIMPLEX, height_px / 42, max(1, height_px // 20)
    (width, _), _ = cv2.getTextSize(text, face, scale, thickness)
    mask = np.zeros((height_px, width + 2 * margin), np.uint8)
    cv2.putText(mask, text, (margin, baseline), face, scale, (255,), thickness, cv2.LINE_AA)
    return mask


@cache
def _font_file(letters: str) -> str | None:
    """An installed font that has all of these letters, and ASCII."""
    if not letters or not shutil.which("fc-list"):
        return None
    pattern = f":scalable=true:charset=20-7e {' '.join(f'{ord(letter):x}' for letter in letters)}"
    listed = subprocess.run(["fc-list", "--format=%{file}\n", pattern], capture_output=True, text=True).stdout
    plain_first = sorted(listed.splitlines(), key=lambda file: ("Bold" in file, "Sans" not in file, len(file), file))
    return plain_first[0] if plain_first else None
