"""Results made by hand, for the code that shows and scores them."""

from dataclasses import replace

from yolo_ped.perception.plan import Pass, Plan
from yolo_ped.results import Alert, FrameResult, Health, Level, Sighting

CLEAR = Alert(Level.CLEAR, "nobody in the path", Health.OK)
BRAKE = Alert(Level.BRAKE, "person in the path", Health.OK, (), 7, 12.0, 1.25, 4.5, (1, 2), 0.01)
FAULT = Alert(Level.WARN, "fault", Health.FAULT, ("the camera is silent",))
THREAT = Sighting((300, 150, 340, 250), 0.9, "person", 7, (15.7, 0.0), (0.0, 1.5), 1.8)
BYSTANDER = Sighting((100, 160, 120, 210), 0.6, "person", 8, (33.7, 9.0), (0.0, 0.0), 1.6)
DOG = Sighting((450, 220, 500, 250), 0.5, "dog")
RESULT = FrameResult(
    stamp_ns=5 * 10**9 + 6,
    plan=Plan((Pass((0, 0, 640, 360), 0.5, (1,), (70, 400)), Pass((0, 120, 640, 280), 1.0, (2,), (18, 90)))),
    sightings=(THREAT, BYSTANDER, DOG),
    alert=BRAKE,
    range_m=12.5,
    speed_mps=10.0,
    stopping_distance_m=9.0,
    corridor_m=[(3.7, 1), (20, 1), (20, -1), (3.7, -1)],
    base_frame="base",
    ground_z_m=-0.3,
    stop_line_m=[(12.7, 1), (12.7, -1)],
    beam_m=[(3.7, 0, 0.5), (16.2, 0, 0.5)],
)
EMPTY = replace(RESULT, sightings=(), alert=CLEAR, stop_line_m=None, beam_m=None, corridor_m=[])
