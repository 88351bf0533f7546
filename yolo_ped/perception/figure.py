"""A box as angles over the ground."""

from dataclasses import dataclass, replace

from yolo_ped.perception.camera import Camera, wrap
from yolo_ped.perception.detections import Box

SQUAT, JUST_SHORT = 0.42, 0.08  # a width and a distance, in the box's heights


@dataclass(slots=True)
class Figure:
    """`head` and `feet` are dips. An edge on the image's border is cut: the person reaches at least that far."""

    xyxy: Box
    bearing_rad: float
    width_rad: float
    head: float
    feet: float
    head_cut: bool
    feet_cut: bool
    side_cut: int  # 1 on the left, -1 on the right
    hidden: bool  # in part, by someone nearer

    @property
    def height_cut(self) -> bool:
        return self.head_cut or self.feet_cut

    def after(self, last: "Figure", camera: Camera) -> "Figure":
        """Still cut, if it is squat and ends only just short of the border that cut the last one.

        Taken for whole, one such box would put someone at the bumper metres away, and teach their track its aspect.
        """
        x0, y0, x1, y1 = self.xyxy
        if not last.height_cut or x1 - x0 < SQUAT * (y1 - y0):
            return self
        short = JUST_SHORT * (y1 - y0)
        head_cut, feet_cut = last.head_cut and y0 < short, last.feet_cut and y1 > camera.height - short
        return replace(self, head_cut=self.head_cut or head_cut, feet_cut=self.feet_cut or feet_cut)

    @staticmethod
    def of(xyxy: Box, others: list[Box], camera: Camera) -> "Figure":
        x0, y0, x1, y1 = xyxy
        u, v = (x0 + x1) * 0.5, (y0 + y1) * 0.5
        left, right = camera.direction(x0, v)[0], camera.direction(x1, v)[0]
        head, feet = camera.direction(u, y0)[1], camera.direction(u, y1)[1]
        if head > feet:  # mounted upside down
            head, feet, left, right = feet, head, right, left
        width_rad, pixel = wrap(left - right), 1 / camera.lens.fy
        border = 1.5 + 0.02 * (y1 - y0)  # detectors end a cut box a little short of the border
        return Figure(
            xyxy,
            right + width_rad / 2,
            width_rad if width_rad > pixel else pixel,
            head,
            feet if feet > head + pixel else head + pixel,
            y0 < border,
            y1 > camera.height - border,
            (x0 < border) - (x1 > camera.width - border),
            is_hidden(xyxy, others),
        )


def is_hidden(box: Box, others: list[Box]) -> bool:
    """Whether a clearly taller box covers a third of this one's width, down to its feet."""
    x0, y0, x1, y1 = box
    left, right, taller = (2 * x0 + x1) / 3, (x0 + 2 * x1) / 3, 1.15 * (y1 - y0)
    return bool([1 for a, b, c, d in others if a < right and c > left and d - b > taller and d >= y1 > b])
