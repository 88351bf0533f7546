"""Sensor values in, results out. The node, replay and the simulator all drive this, and it reads no clock."""

import math
import statistics
from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np

from yolo_ped.network.decode import Candidate
from yolo_ped.options import option
from yolo_ped.perception.camera import Camera, CameraSettings
from yolo_ped.perception.classes import ClassSettings, class_ids
from yolo_ped.perception.clock import LOOP_NS, FrameClock
from yolo_ped.perception.ego import Ego
from yolo_ped.perception.fusion import Fusion
from yolo_ped.perception.lens import matrix_of
from yolo_ped.perception.mounts import Mounts
from yolo_ped.perception.plan import Detector, Plan, Run
from yolo_ped.perception.policy import PAPER_RANGES_M, Policy, PolicySettings
from yolo_ped.perception.range_sensor import Cloud, Echo, RangeSensor, RangeSettings
from yolo_ped.perception.tracker import Tracker
from yolo_ped.readings import Beam, Calibration, Frame, Motion, Points, Reading, Transform
from yolo_ped.results import Alert, FrameResult, Sighting
from yolo_ped.safety import protection
from yolo_ped.safety.health import HealthSettings, Pictures
from yolo_ped.safety.rule import RuleSettings
from yolo_ped.safety.standstill import Standstill
from yolo_ped.safety.supervisor import Supervisor
from yolo_ped.safety.vehicle import VehicleSettings

SLOWEST_SPREAD_S = 1 / 8  # with longer between the camera's frames, every frame is a full sweep
MOST_TRACKED = 100  # a frame; the tallest boxes are kept
MOST_DROP_CAUSES = 100
NOTABLE_SKEW_S = 0.3
LATENCY_FRAMES = 30


@dataclass(frozen=True)
class PipelineSettings:
    min_score: float = option(
        0.0, "Least score of a box. 0 takes the model's own. Raising it misses people.", limits=(0, 1), live=True
    )
    policy: PolicySettings = field(default_factory=PolicySettings)
    classes: ClassSettings = field(default_factory=ClassSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)
    range: RangeSettings = field(default_factory=RangeSettings)
    vehicle: VehicleSettings = field(default_factory=VehicleSettings)
    rule: RuleSettings = field(default_factory=RuleSettings)
    health: HealthSettings = field(default_factory=HealthSettings)


@dataclass(frozen=True)
class Job:
    """A planned frame. It holds all that `run` needs, so that another thread can run it."""

    frame: Frame
    plan: Plan
    repertoire: frozenset[Run]
    min_score: float
    range_m: float | None = None
    flaw: str | None = None
    tracker: Tracker | None = None  # the one that it was planned for


class Pipeline:
    """Plan, run and take one frame at a time. Only `run` and `warm` may be called from a second thread."""

    def __init__(self, settings: PipelineSettings, detector: Detector) -> None:
        self.settings, self._detector = settings, detector
        self.drops: Counter[tuple[str, str]] = Counter()
        self._reported, self._braking = class_ids(settings.classes, detector.facts.names)
        self._mounts = Mounts(settings.vehicle.base_frame, settings.vehicle.base_height_m)
        self._range = RangeSensor(settings.range, settings.vehicle.bumper_m, self._mounts)
        self._ego = Ego()
        self.calibration: Calibration | None = None
        self._camera: Camera | None = None
        self._camera_key: object = None
        self._warmed: frozenset[Run] = frozenset()
        self._restart()

    def _restart(self) -> None:
        """Forget all that depends on time."""
        self._clock, self._pictures = FrameClock(), Pictures()
        self._tracker, self._fusion, self._standstill = Tracker(), Fusion(), Standstill()
        self._supervisor = Supervisor(self.settings.vehicle, self._ego, self._range)
        self._policy: Policy | None = None
        self._now_ns: int | None = None
        self._taken_ns = 0
        self._latencies_s: deque[float] = deque(maxlen=LATENCY_FRAMES)

    def retune(self, settings: PipelineSettings) -> None:
        """Take new values of the live options."""
        if settings.policy != self.settings.policy:
            self._policy = None
        self.settings = settings

    def release(self) -> None:
        """Let go of a held BRAKE. A threat that is still there applies it again."""
        self._supervisor.release()

    def drop(self, kind: str, cause: str) -> bool:
        """Count a message that could not be used. True the first time for this cause, which is when to log it."""
        if (kind, cause) not in self.drops and len(self.drops) >= MOST_DROP_CAUSES:
            cause = "other causes"
        self.drops[kind, cause] += 1
        return self.drops[kind, cause] == 1

    def feed(self, reading: Reading) -> None:
        match reading:
            case Motion():
                self.on_motion(reading)
            case Beam():
                self.on_beam(reading)
            case Points():
                self.on_points(reading)
            case Calibration():
                self.on_calibration(reading)
            case Transform():
                self.on_transform(reading)
            case _:
                raise TypeError("a frame is planned or processed, not fed")

    def on_calibration(self, calibration: Calibration) -> None:
        """An uncalibrated driver sends zeros, which must not displace a calibration file."""
        if calibration == self.calibration:
            return
        if matrix_of(calibration, rectified=False) and calibration.width >= 0 and calibration.height >= 0:
            self.calibration = calibration
        else:
            self.drop("camera_info", "neither K nor P holds a calibration")

    def on_transform(self, transform: Transform) -> None:
        if not self._mounts.add(transform):
            self.drop("transform", "not a finite position with a unit quaternion")

    def on_motion(self, motion: Motion) -> None:
        if not self._ego.add(motion):
            self.drop("twist", "not a possible speed or yaw rate")

    def on_beam(self, beam: Beam) -> None:
        if cause := self._range.add_beam(beam):
            self.drop("range", cause)
        else:
            self._supervisor.sense(self.settings.rule)

    def on_points(self, points: Points) -> None:
        self._range.add_points(points)
        self._supervisor.sense(self.settings.rule)

    def _camera_for(self, width: int, height: int, frame_id: str) -> Camera:
        settings = self.settings
        key = ((width, height), self.calibration, self._mounts.find(settings.camera.frame or frame_id))
        if key != self._camera_key or not self._camera:
            old, self._camera_key = self._camera, key
            self._camera = Camera(settings.camera, settings.vehicle.bumper_m, *key)
            if old and old.view != self._camera.view:
                self._policy = None
            if old and old.problems != self._camera.problems:
                self._tracker.forget()
        return self._camera

    def _policy_for(self, camera: Camera) -> Policy:
        if not self._policy:
            self._policy = Policy(self.settings.policy, self._detector.facts, camera.view)
            self._repertoire = frozenset(self._policy.repertoire)
        return self._policy

    def job_ahead(self) -> Job | None:
        """A job to `warm` before any frame has come, if the settings give the image's size."""
        width, height = self.settings.camera.image_width, self.settings.camera.image_height
        if not width or not height:
            return None
        self._policy_for(self._camera_for(width, height, ""))
        frame = Frame(0, 0, "", np.zeros((height, width, 3), np.uint8))
        return Job(frame, Plan(()), self._repertoire, 1.0)

    def plan(self, frame: Frame) -> Job:
        now_ns = frame.arrival_ns
        if self._clock.looped(frame.stamp_ns, now_ns):
            self._restart()
        camera = self._camera_for(frame.bgr.shape[1], frame.bgr.shape[0], frame.frame_id)
        step_s = self._clock.step(frame.stamp_ns, now_ns)
        expected = self._tracker.advance(step_s, self._ego.motion(now_ns), camera)
        reading = self._range.reading(now_ns)
        range_m = usable_m = self._supervisor.range_ahead_m(reading)
        # The paper's table takes an empty beam for a far one, but a short sonar says nothing about 20 m.
        short = isinstance(reading, Echo) and reading.reach_m < PAPER_RANGES_M[-1][0]
        if short and range_m == math.inf and self.settings.policy.policy == "paper":
            usable_m = None
        # If the frame had to wait, it is the computer that is slow. Sweeps would slow it more, and so never end.
        waited = now_ns < self._taken_ns
        sweep = not step_s or (not waited and max(step_s / 2, self._clock.period_s) > SLOWEST_SPREAD_S)
        runs = self._policy_for(camera).plan(usable_m, expected, sweep=sweep).runs
        plan = Plan(runs, tuple(self._tracker.sought().values()))
        self._supervisor.results.planned()
        min_score = self.settings.min_score or self._detector.facts.score_threshold
        flaw = self._pictures.flaw(frame.bgr, self.settings.health)
        return Job(frame, plan, self._repertoire, min_score, range_m, flaw, self._tracker)

    def warm(self, job: Job) -> None:
        if job.repertoire is not self._warmed:
            if not job.repertoire <= self._warmed:
                self._detector.warm(sorted(job.repertoire, key=repr))
            self._warmed = job.repertoire

    def run(self, job: Job) -> list[Candidate]:
        self.warm(job)
        return self._detector.run(job.frame.bgr, job.plan, job.min_score)

    def fail(self, job: Job, cause: str) -> None:
        self.drop("inference", cause)
        self._supervisor.results.failed(job.frame.arrival_ns, cause)

    def take(self, job: Job, found: list[Candidate], now_ns: int) -> FrameResult:
        camera, frame, period_s = self._camera, job.frame, self._clock.period_s
        assert camera, "plan the frame first"
        rows, glimpses = [], []
        for x0, y0, x1, y1, score, class_id in found:
            if class_id in self._reported and 0 < x1 - x0 < math.inf and 0 < y1 - y0 < math.inf:
                if score >= job.min_score:
                    rows.append(((x0, y0, x1, y1), score, class_id))
                elif class_id in self._braking:
                    glimpses.append((x0, y0, x1, y1))
        located = {}
        if job.tracker is self._tracker:  # else time has started again since the plan
            tracked = [i for i, row in enumerate(rows) if row[2] in self._braking]
            if len(tracked) > MOST_TRACKED:
                tracked = sorted(tracked, key=lambda i: rows[i][0][1] - rows[i][0][3])[:MOST_TRACKED]
            boxes, scores = [rows[i][0] for i in tracked], [rows[i][1] for i in tracked]
            people, owners = self._tracker.update(boxes, scores, glimpses, job.plan, period_s, camera)
            telling = not (job.flaw or self._ego.is_measured(now_ns))  # a frozen picture is still too
            self._ego.see(telling and self._standstill.see(frame, people), frame.arrival_ns)
            motion = self._ego.motion(now_ns)
            reading: Echo | Cloud | None = self._range.reading(frame.arrival_ns)
            self._fusion.refine(people, reading, frame.arrival_ns, motion.speed_mps if motion else 0.0, camera)
            self._taken_ns = now_ns
            self._latencies_s.append((now_ns - frame.arrival_ns) / 1e9)
            self._supervisor.results.took(frame.arrival_ns, now_ns, job.flaw)
            self._supervisor.see(people, job.plan, camera, period_s, self.settings.rule, now_ns, trusted=not job.flaw)
            by_track = {person.track: person for person in people}
            located = {i: by_track[track] for i, track in zip(tracked, owners, strict=True)}
        names, sightings = self._detector.facts.names, []
        for i, (box, score, class_id) in enumerate(rows):
            p = located.get(i)
            place = (p.track.id, (p.x_m, p.y_m), (p.vx_mps, p.vy_mps), p.height_m) if p else ()
            sightings.append(Sighting(box, score, names[class_id], *place))
        return self._supervisor.result(
            frame.stamp_ns, job.plan, tuple(sightings), job.range_m, self.settings.rule, now_ns
        )

    def process(self, frame: Frame) -> FrameResult:
        job = self.plan(frame)
        return self.take(job, self.run(job), frame.arrival_ns)

    def tick(self, now_ns: int) -> Alert:
        """The alert now. This is how silence is noticed."""
        if self._now_ns is not None and now_ns < self._now_ns - LOOP_NS:
            self._restart()
        self._now_ns = now_ns
        return self._supervisor.alert(now_ns)

    def notices(self) -> tuple[str, ...]:
        """What is worth telling but does not lower health."""
        notices = list(self._camera.notices) if self._camera else []
        if self._clock.skew_s is None:
            notices.append("image stamps are zero; using arrival times")
        elif abs(self._clock.skew_s) > NOTABLE_SKEW_S:
            notices.append(f"clock skew: images arrive {self._clock.skew_s:+.1f} s from their stamps")
        set_s = self.settings.rule.latency_s
        if len(self._latencies_s) == LATENCY_FRAMES and (usual_s := statistics.median(self._latencies_s)) > set_s:
            notices.append(f"brakes come late: a result takes {usual_s:.3f} s, so raise rule.latency_s from {set_s:g}")
        if self._range.mount_assumed and isinstance(self._range.latest, Echo):
            notices.append("the range sensor has no transform; using the range.* mount")
        return tuple(notices)

    def summary(self) -> str:
        """The speeds that this camera and these brakes protect, in words."""
        if not self._camera:
            return "The protected speed is not known until the first image comes."
        scale = min(1.0, self.settings.policy.max_width / self._camera.width)
        smallest_px = min(low for low, _ in self._detector.facts.bands_px) / scale
        return protection.describe(
            self._camera, smallest_px, self._clock.period_s, self.settings.vehicle, self.settings.rule
        )
