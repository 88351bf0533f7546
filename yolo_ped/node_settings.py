"""The settings of the parts that run only under ROS."""

from dataclasses import dataclass

from yolo_ped.options import option


@dataclass(frozen=True)
class InputSettings:
    transport: str = option(
        "auto",
        "Whether to read the camera's raw topic or its `/compressed`. `auto` prefers raw.",
        choices=("auto", "raw", "compressed"),
    )
    range_type: str = option(
        "auto",
        "The type of `proximity/range`. `auto` follows the publisher.",
        choices=("auto", "Range", "LaserScan", "PointCloud2"),
    )
    twist_type: str = option(
        "auto",
        "The type of `vehicle/twist`. `auto` follows the publisher.",
        choices=("auto", "TwistStamped", "TwistWithCovarianceStamped", "Odometry"),
    )
    reliability: str = option(
        "auto",
        "For images, scans and clouds. `auto` follows the publisher; `best_effort` never holds up a driver.",
        choices=("auto", "reliable", "best_effort"),
    )
    calibration_file: str = option("", "A camera calibration YAML, used until a usable CameraInfo arrives.")


@dataclass(frozen=True)
class RecorderSettings:
    enabled: bool = option(False, "Save a bag around each BRAKE and FAULT. It holds pictures of people.")
    folder: str = option("~/.ros/yolo_ped/events", "Where events go, one folder each.")
    before_s: float = option(10.0, "Time kept before an event. Raising it costs memory.", limits=(0.0, 600.0))
    after_s: float = option(5.0, "Time kept after an event. Raising it costs memory.", limits=(0.0, 600.0))
    memory_mb: int = option(
        1500,
        "The most that one event may hold; a larger one loses its start. Raw 1280x720 at 30 Hz takes 83 MB a second.",
        limits=(1, 10**6),
    )
    disk_mb: int = option(10_000, "The oldest events are deleted to stay under this.", limits=(1, 10**9))


@dataclass(frozen=True)
class WatchdogSettings:
    timeout_s: float = option(
        0.2, "The watchdog and the gate treat this long without a heartbeat as a FAULT.", limits=(0.1, 10.0)
    )


@dataclass(frozen=True)
class GateSettings:
    stamped: bool = option(False, "The gate reads and writes TwistStamped instead of Twist.")
