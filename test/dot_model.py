"""A real network with set weights: it puts a person's box on each 32 px cell that holds a red dot."""

import numpy as np
from small_bags import noise

CELL, BOX = 32, (24, 56)
CFG = f"""
[net]
width=64
height=64
channels=3
[convolutional]
filters=1
size=1
stride=1
activation=linear
{"[maxpool]|size=2|stride=2|" * 5}
[convolutional]
filters=6
size=1
stride=1
activation=linear
[yolo]
mask=0
anchors={BOX[0]},{BOX[1]}
classes=1
num=1
""".replace("|", "\n")
BLIND_HEAD = "[route]\nlayers=-3\n[upsample]\nstride=2\n" + CFG[CFG.rindex("[convolutional]") :]


def save_dot_model(folder, name="person", blind_heads=0):
    redness = [0, 1, 0, 0]  # the bias, then the kernel
    head = [0, 0, 0, 0, -20, 10, 0, 0, 0, 0, 30, 0] + blind_heads * ([0, 0, 0, 0, -20, 10] + [0] * 6)
    (folder / "dot.weights").write_bytes(
        np.array([0, 2, 0, 0, 0], "<i4").tobytes() + np.float32(redness + head).tobytes()
    )
    (folder / "dot.names").write_text(name, encoding="utf-8")
    (folder / "dot.cfg").write_text(CFG + blind_heads * BLIND_HEAD)
    return folder / "dot.cfg"


def dotted(index, width=256, height=160, cell=(3, 2)):
    """A dim frame with one dot, and the box that it should get at the default max_width."""
    frame, zoom = noise(index, (height, width), brightest=100), max(1, width / 1280)
    centre = (np.array(cell) + 0.5) * CELL * zoom
    (x1, y1), (x2, y2) = (np.rint(centre + side * zoom).astype(int) for side in (-8, 8))
    frame.bgr[y1:y2, x1:x2] = (0, 0, 255)
    return frame, [*(centre - np.multiply(BOX, zoom / 2)), *(centre + np.multiply(BOX, zoom / 2))]
