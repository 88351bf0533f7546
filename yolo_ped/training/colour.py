"""Make a photo look as if another camera took it."""

import cv2
import numpy as np

LEVELS = np.linspace(0, 1, 256, dtype=np.float32)[:, None]
LUMA = np.array([[0.114, 0.587, 0.299]] * 3)
HARSH = 0.2  # the share of tiles with the contrast of hard sunlight
GRAIN = np.random.default_rng(0).normal(128, 32, (512, 512, 3)).clip(0, 255).astype(np.uint8)


def retone(bgr: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Exposure, contrast, white balance and saturation. Vehicle cameras often clip both shadows and highlights."""
    gain = np.exp(rng.normal(0.05, 0.25) + rng.normal(0, 0.05, 3))
    black = rng.uniform(-0.1, 0.12)
    curve = (LEVELS ** np.exp(rng.normal(0, 0.28)) - black) / (1 - black) * gain
    if rng.random() < HARSH:
        middle = np.interp(cv2.mean(bgr)[1], range(256), curve[:, 1]).clip(0.05, 0.9)
        steep = (curve.clip(1e-3) / middle) ** rng.uniform(1.3, 2.2) * rng.uniform(0.2, 0.5)
        curve = steep + rng.uniform(0, 0.06)
    bgr = cv2.LUT(bgr, (curve * 255).clip(0, 255).astype(np.uint8)[None])
    saturation = 0.0 if rng.random() < 0.06 else np.exp(rng.normal(0.05, 0.35))
    mix = LUMA + saturation * (np.eye(3) - LUMA)
    return cv2.transform(bgr, mix[rng.permutation(3)] if rng.random() < 0.1 else mix)


def degrade(bgr: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blur or sharpening, grain, and JPEG blocks."""
    if rng.random() < 0.45:
        softness = rng.uniform(-1.3, 1.0)
        bgr = cv2.addWeighted(bgr, 1 - softness, cv2.GaussianBlur(bgr, (3, 3), 0), softness, 0)
    if rng.random() < 0.3:
        height, width = bgr.shape[:2]
        top, left = rng.integers(64, size=2)
        grain = cv2.copyMakeBorder(GRAIN[top:, left:], 0, max(height - 448, 0), 0, max(width - 448, 0), cv2.BORDER_WRAP)
        strength = rng.uniform(0.03, 0.25)
        bgr = cv2.addWeighted(bgr, 1, grain[:height, :width], strength, -128 * strength)
    if rng.random() < 0.3:
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))])[1]
        bgr = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return bgr
