"""Fast DDS set-up for large images."""

import os
from collections.abc import Mapping
from pathlib import Path

from yolo_ped.resources import CONFIG

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
SENDER_PROFILE = CONFIG / "fastdds.xml"
RECEIVER_PROFILE = CONFIG / "fastdds_receiver.xml"
SOCKET_LIMIT = Path("/proc/sys/net/core/rmem_max")
ENOUGH_BYTES = 4 * 2**20
USERS_OWN = (PROFILE_VARIABLE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER")
ADVICE = (
    f"large best-effort images are easily lost: start the driver with {PROFILE_VARIABLE}={SENDER_PROFILE}, "
    "make it reliable, or run `sysctl -w net.core.rmem_max=67108864` and restart this node"
)


def has_large_sockets() -> bool:
    return SOCKET_LIMIT.exists() and int(SOCKET_LIMIT.read_text()) >= ENOUGH_BYTES


def profile_for(environment: Mapping[str, str]) -> Path | None:
    """The profile for a process that receives images, or None where the user has set up the transport."""
    if any(map(environment.get, USERS_OWN)) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        return None
    if environment.get("ROS_LOCALHOST_ONLY") == "1":  # Humble confines only its own UDP transport, not a profile's
        return None
    return RECEIVER_PROFILE if has_large_sockets() else SENDER_PROFILE


def use_profile() -> None:
    """Call before the first node is made."""
    if profile := profile_for(os.environ):
        os.environ[PROFILE_VARIABLE] = str(profile)
