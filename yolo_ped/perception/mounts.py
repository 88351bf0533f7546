"""Where the sensors are on the vehicle."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from yolo_ped.readings import Transform

Vector = tuple[float, float, float]
BODY_FROM_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])


@dataclass(frozen=True)
class Pose:
    """A sensor in the base frame, except that z is the height above the ground."""

    xyz_m: Vector
    rotation: tuple[Vector, Vector, Vector]  # by rows; takes the sensor's axes to the base's

    @staticmethod
    def of(xyz_m: Vector | np.ndarray, rotation: np.ndarray) -> "Pose":
        xyz, *rows = ((float(a), float(b), float(c)) for a, b, c in (xyz_m, *rotation))
        return Pose(xyz, (rows[0], rows[1], rows[2]))

    @staticmethod
    def from_angles(xyz_m: Vector, roll_deg: float = 0.0, pitch_deg: float = 0.0, yaw_deg: float = 0.0) -> "Pose":
        return Pose.of(xyz_m, Rotation.from_euler("xyz", (roll_deg, pitch_deg, yaw_deg), degrees=True).as_matrix())

    def optical(self) -> "Pose":
        """The optical frame of a camera whose body has this pose."""
        return Pose.of(self.xyz_m, np.array(self.rotation) @ BODY_FROM_OPTICAL)


class Mounts:
    """The tree of static transforms."""

    def __init__(self, base_frame: str, base_height_m: float) -> None:
        self.base_frame, self.base_pose = base_frame.lstrip("/"), Pose.of((0, 0, base_height_m), np.eye(3))
        self._parents: dict[str, tuple[str, np.ndarray]] = {}
        self._found: dict[str, Pose | None] = {}

    def add(self, transform: Transform) -> bool:
        """False if it is no rigid motion, and so was left out."""
        xyz_m, quaternion = np.array(transform.xyz_m), np.array(transform.quaternion_xyzw)
        if not ((abs(xyz_m) < 1e8).all() and (abs(quaternion) < 2).all() and 0.5 < quaternion @ quaternion < 2):
            return False
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(quaternion).as_matrix(), xyz_m
        self._parents[transform.child.lstrip("/")] = (transform.parent.lstrip("/"), matrix)
        self._found.clear()
        return True

    def find(self, frame_id: str) -> Pose | None:
        """None unless transforms join the frame to the base. A sensor that names the base itself has told nothing."""
        if frame_id not in self._found:
            if len(self._found) > 64:
                self._found.clear()
            self._found[frame_id] = self._search(frame_id.lstrip("/"))
        return self._found[frame_id]

    def _search(self, frame: str) -> Pose | None:
        of_base = self._ancestors(self.base_frame)
        for ancestor, matrix in self._ancestors(frame).items():
            if ancestor in of_base and frame != self.base_frame:
                pose = np.linalg.inv(of_base[ancestor]) @ matrix
                return Pose.of(pose[:3, 3] + self.base_pose.xyz_m, pose[:3, :3])
        return None

    def _ancestors(self, frame: str) -> dict[str, np.ndarray]:
        """The frame's pose in itself and in each frame above it."""
        poses = {frame: np.eye(4)}
        while frame in self._parents and self._parents[frame][0] not in poses:
            parent, matrix = self._parents[frame]
            poses[parent] = matrix @ poses[frame]
            frame = parent
        return poses
