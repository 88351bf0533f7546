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

    def may_be_cut(self, camera: Camera) -> tuple[bool, bool]:
        """At the head, and at the feet: whether it is squat and ends no more than a little short of that border."""
        x0, y0, x1, y1 = self.xyxy
        squat, short = x1 - x0 > SQUAT * (y1 - y0), JUST_SHORT * (y1 - y0)
        return squat and y0 < short, squat and y1 > camera.height - short

    def after(self, last: "Figure", camera: Camera) -> "Figure":
        """Still cut, if it may be. Taken for whole, one such box would put someone at the bumper metres away."""
        if not last.height_cut:
            return self
        head, feet = self.may_be_cut(camera)
        head, feet = self.head_cut or (head and last.head_cut), self.feet_cut or (feet and last.feet_cut)
        return replace(self, head_cut=head, feet_cut=feet)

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
