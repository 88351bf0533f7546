"""A launch_testing test of vehicle.launch.py. From test/: python -m launch_testing.launch_test launched/vehicle.py"""

import tempfile
import unittest
from pathlib import Path

import launch_testing
from expectations import robot_drives_until_its_camera_stops
from launching import described
from world import Tap, open_world


def generate_test_description():
    return described(
        "vehicle.launch.py", namespace="front", profile="robot", policy="all", gate="true", cmd_vel_out="/base"
    )


class Running(unittest.TestCase):
    def test_a_robot_drives_until_its_camera_stops(self):
        with tempfile.TemporaryDirectory() as folder, open_world(Path(folder)) as world:
            robot_drives_until_its_camera_stops(world, "/front")
            assert world.get("policy", "/front/yolo_ped") == "all"
            assert Tap(world, "/base", "geometry_msgs/Twist").next().linear.x == 0


@launch_testing.post_shutdown_test()
class Ended(unittest.TestCase):
    def test_every_node_ended_well(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
