"""A street, drawn as a pinhole camera on the vehicle sees it."""

import math

import cv2
import numpy as np

from yolo_ped.perception.camera import Camera
from yolo_ped.simulation.scenarios import Block, Stage
from yolo_ped.simulation.walker import CANVAS_HEIGHT, CANVAS_WIDTH, SOLE, Colour, Outfit, draw_walker

Point = tuple[float, float, float]
KERBS_M, FRONTS_M = (-3.8, 5.4), (-8.0, 9.5)
SIGHT_M, NEAREST_M = 110.0, 0.2
HOUSE_M, STOREY_M = 11.0, 3.0
HAZE = (222, 212, 202)
WALLS = ((150, 170, 190), (105, 120, 165), (175, 185, 190), (140, 150, 150), (150, 190, 205), (120, 135, 160))
PAINTS = ((150, 150, 152), (110, 60, 40), (45, 45, 140), (205, 205, 205))
GLASS = (78, 66, 56)


class Street:
    def __init__(self, stage: Stage, rng: np.random.Generator) -> None:
        self._stage, self._rng = stage, rng
        self._outfit = Outfit.pick(rng)
        self._houses = [(WALLS[rng.integers(len(WALLS))], int(rng.integers(2, 5))) for _ in range(31)]
        self._paints = [PAINTS[rng.integers(len(PAINTS))] for _ in stage.cars]
        self._tarmac = int(rng.integers(95, 135))
        self._grain: np.ndarray | None = None

    def draw(self, camera: Camera, x_m: float, time_s: float) -> np.ndarray:
        canvas = _Canvas(camera, x_m)
        self._road(canvas, x_m)
        first = int(x_m // HOUSE_M)
        for number in range(first + int(SIGHT_M / HOUSE_M), first - 1, -1):
            for side, y_m in enumerate(FRONTS_M):
                _house(canvas, number * HOUSE_M, y_m, *self._houses[(2 * number + side) % len(self._houses)])
        self._person(canvas, time_s)
        for car, paint in zip(self._stage.cars, self._paints, strict=True):  # all nearer than the person
            _car(canvas, car, paint)
        return self._expose(canvas.bgr)

    def _road(self, canvas: "_Canvas", x_m: float) -> None:
        near, far, grey = x_m - 30, x_m + 3000, self._tarmac
        canvas.ground((near, far), (-3000, 3000), (110, 135, 120))
        canvas.ground((near, far), FRONTS_M, (158, 163, 166))
        canvas.ground((near, far), (KERBS_M[0] - 0.2, KERBS_M[1] + 0.2), (188, 190, 190))
        canvas.ground((near, far), KERBS_M, (grey + 4, grey + 1, grey))
        for start_m in range(int(x_m // 6) * 6, int(x_m + SIGHT_M), 6):
            canvas.ground((start_m, start_m + 2.5), (1.74, 1.86), (222, 224, 224))
            for strip_m in ((FRONTS_M[0], KERBS_M[0]), (KERBS_M[1], FRONTS_M[1])):
                canvas.ground((start_m, start_m + 0.08), strip_m, (132, 136, 140))

    def _person(self, canvas: "_Canvas", time_s: float) -> None:
        x_m, y_m, walked_m = self._stage.person(time_s)
        height_m = self._stage.scenario.height_m
        gait = min((walked_m - self._stage.person(time_s - 0.1)[2]) / 0.12, 1.2)
        shadow = [
            (x_m + 0.35 * math.cos(i * math.pi / 5), y_m - 0.1 + 0.4 * math.sin(i * math.pi / 5), 0.0)
            for i in range(10)
        ]
        canvas.face(shadow, (self._tarmac - 30,) * 3)
        head, feet = canvas.pixel((x_m, y_m, height_m)), canvas.pixel((x_m, y_m, 0.0))
        if head and feet:
            facing_rad = self._stage.heading_rad - math.atan2(y_m - canvas.eye[1], x_m - canvas.eye[0])
            tall_px = math.dist(head, feet)
            drawn_px = int(min(max(2 * tall_px, 120), 600))
            canvas.paste(
                draw_walker(self._outfit, walked_m / height_m, gait, facing_rad, drawn_px, height_m < 1.4), head, feet
            )

    def _expose(self, bgr: np.ndarray) -> np.ndarray:
        """A lens's softness and a sensor's grain, which differs on every frame."""
        height, width = bgr.shape[:2]
        if self._grain is None:
            self._grain = self._rng.integers(0, 7, (height + 256, width, 3), np.uint8)
        shift = int(self._rng.integers(256))
        return cv2.add(cv2.GaussianBlur(bgr, (3, 3), 0.55), self._grain[shift : shift + height])


def _house(canvas: "_Canvas", x_m: float, y_m: float, wall: Colour, storeys: int) -> None:
    top_m, end_m, back_m = storeys * STOREY_M + 0.8, x_m + HOUSE_M, y_m + math.copysign(12, y_m)
    haze = min((x_m - canvas.eye[0]) / 260, 1.0)
    canvas.face([(x_m, y_m, 0), (x_m, back_m, 0), (x_m, back_m, top_m), (x_m, y_m, top_m)], _mix(wall, (0, 0, 0), 0.2))
    canvas.wall((x_m, end_m), y_m, (0, top_m), _mix(wall, HAZE, haze))
    canvas.wall((x_m, end_m), y_m, (0, 0.5), _mix(_mix(wall, (0, 0, 0), 0.3), HAZE, haze))
    for storey in range(storeys):
        for left_m in (x_m + 1.0, x_m + 4.4, x_m + 7.8):
            sill_m = storey * STOREY_M + 1.1
            canvas.wall((left_m, left_m + 2.2), y_m, (sill_m, sill_m + 1.4), _mix(GLASS, HAZE, haze + 0.15))


def _car(canvas: "_Canvas", car: Block, paint: Colour) -> None:
    (rear, front), (right, left), roof = car.x_m, car.y_m, car.height_m
    canvas.ground((rear - 0.1, front + 0.1), (right, left + 0.1), (45, 45, 45))
    flank = [
        (rear, 0.25),
        (front, 0.25),
        (front, 0.8),
        (front - 1, 0.95),
        (front - 1.7, roof),
        (rear + 0.2, roof),
        (rear, 0.9),
    ]
    canvas.face([(x, left, z) for x, z in flank], paint)
    canvas.face(
        [(x, left, z) for x, z in ((rear + 0.4, 0.98), (front - 1.2, 0.98), (front - 1.75, 1.4), (rear + 0.5, 1.4))],
        GLASS,
    )
    for axle in (rear + 0.8, front - 0.85):
        for radius, colour in ((0.33, (28, 28, 28)), (0.18, (165, 165, 165))):
            canvas.face(
                [(axle + radius * math.cos(i / 2), left, 0.33 + radius * math.sin(i / 2)) for i in range(13)], colour
            )
    for (a, b), (low, high), colour in (
        ((right + 0.05, right + 0.3), (0, 0.3), (28, 28, 28)),
        ((left - 0.3, left - 0.05), (0, 0.3), (28, 28, 28)),
        ((right, left), (0.25, roof), _mix(paint, (0, 0, 0), 0.2)),
        ((right + 0.15, left - 0.15), (1.0, 1.4), GLASS),
        ((right, right + 0.35), (0.75, 0.9), (30, 30, 170)),
        ((left - 0.35, left), (0.75, 0.9), (30, 30, 170)),
        ((right + 0.65, left - 0.65), (0.5, 0.62), (225, 225, 225)),
    ):
        canvas.face([(rear, a, low), (rear, b, low), (rear, b, high), (rear, a, high)], colour)


def _mix(a: Colour, b: Colour, share: float) -> Colour:
    blue, green, red = (int(p + (q - p) * max(share, 0.0)) for p, q in zip(a, b, strict=True))
    return blue, green, red


class _Canvas:
    def __init__(self, camera: Camera, x_m: float) -> None:
        self._camera = camera
        self.eye = (camera.pose.xyz_m[0] + x_m, *camera.pose.xyz_m[1:])
        sky = np.linspace((228, 190, 150), HAZE, camera.height // 2 + 1).astype(np.uint8)
        column = np.vstack([sky, np.tile(sky[-1], (camera.height - len(sky), 1))])[:, None]
        self.bgr = cv2.resize(column, (camera.width, camera.height), interpolation=cv2.INTER_NEAREST)

    def _optical(self, point: Point) -> Point:
        x, y, z = point[0] - self.eye[0], point[1] - self.eye[1], point[2] - self.eye[2]
        a, b, c = self._camera.pose.rotation
        return a[0] * x + b[0] * y + c[0] * z, a[1] * x + b[1] * y + c[1] * z, a[2] * x + b[2] * y + c[2] * z

    def _project(self, x: float, y: float, z: float) -> tuple[float, float]:
        lens = self._camera.lens
        return lens.cx + lens.fx * x / z, lens.cy + lens.fy * y / z

    def pixel(self, point: Point) -> tuple[float, float] | None:
        x, y, z = self._optical(point)
        return self._project(x, y, z) if z > NEAREST_M else None

    def face(self, corners: list[Point], colour: Colour) -> None:
        """Fill a convex polygon, less the part that is out of view."""
        points = [self._optical(corner) for corner in corners]
        lens = self._camera.lens
        across, down = 1.1 * self._camera.width / lens.fx, 1.1 * self._camera.height / lens.fy
        for plane in ((0, 0, 1, -NEAREST_M), (1, 0, across, 0), (-1, 0, across, 0), (0, 1, down, 0), (0, -1, down, 0)):
            points = _clip(points, *plane)
        if points:
            outline = (np.array([self._project(*point) for point in points]) * 16).astype(np.int32)
            cv2.fillConvexPoly(self.bgr, outline, colour, cv2.LINE_AA, 4)

    def ground(self, x_m: tuple[float, float], y_m: tuple[float, float], colour: Colour) -> None:
        self.face([(x_m[0], y_m[0], 0), (x_m[1], y_m[0], 0), (x_m[1], y_m[1], 0), (x_m[0], y_m[1], 0)], colour)

    def wall(self, x_m: tuple[float, float], y_m: float, z_m: tuple[float, float], colour: Colour) -> None:
        self.face([(x_m[0], y_m, z_m[0]), (x_m[1], y_m, z_m[0]), (x_m[1], y_m, z_m[1]), (x_m[0], y_m, z_m[1])], colour)

    def paste(self, picture: np.ndarray, head: tuple[float, float], feet: tuple[float, float]) -> None:
        """Stand a walker's picture between two pixels."""
        tall_px = math.dist(head, feet)
        margin_px = CANVAS_WIDTH * tall_px / 2
        x0, x1 = int(max(min(head[0], feet[0]) - margin_px, 0)), int(max(max(head[0], feet[0]) + margin_px, 0))
        y0, y1 = int(max(head[1] - margin_px / 4, 0)), int(max(feet[1] + margin_px / 4, 0))
        patch = self.bgr[y0:y1, x0:x1]
        if not patch.size:
            return
        drawn_px = picture.shape[0] / CANVAS_HEIGHT
        picture = cv2.GaussianBlur(picture, (0, 0), max(0.4 * drawn_px / tall_px, 0.3))
        down_x, down_y = (feet[0] - head[0]) / drawn_px, (feet[1] - head[1]) / drawn_px
        turn = np.array([[down_y, down_x], [-down_x, down_y]])
        origin = np.subtract(feet, (x0, y0)) - turn @ (picture.shape[1] / 2, (CANVAS_HEIGHT - SOLE) * drawn_px)
        placed = cv2.warpAffine(picture, np.column_stack([turn, origin]), patch.shape[1::-1])
        patch[:] = np.minimum(placed[..., :3] + patch * (1 - placed[..., 3:] / np.float32(255)), 255)


def _clip(points: list[Point], a: float, b: float, c: float, d: float) -> list[Point]:
    """The part of a polygon where ax + by + cz + d is positive."""
    heights = [a * x + b * y + c * z + d for x, y, z in points]
    if min(heights, default=0) >= 0:
        return points
    kept = []
    for i, q in enumerate(points):
        p, before, after = points[i - 1], heights[i - 1], heights[i]
        if (before < 0) != (after < 0):
            t = before / (before - after)
            kept.append((p[0] + t * (q[0] - p[0]), p[1] + t * (q[1] - p[1]), p[2] + t * (q[2] - p[2])))
        if after >= 0:
            kept.append(q)
    return kept
