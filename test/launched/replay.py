"""A launch_testing test of replay.launch.py. From test/: python -m launch_testing.launch_test launched/replay.py"""

import tempfile
import unittest
from pathlib import Path

import launch_testing
from expectations import drawn_scene_brakes_in_time
from launching import described
from world import open_world


def generate_test_description():
    return described("replay.launch.py", play_args="--in-step --loop")


class Running(unittest.TestCase):
    def test_the_drawn_scene_brakes_in_time(self):
        with tempfile.TemporaryDirectory() as folder, open_world(Path(folder)) as world:
            drawn_scene_brakes_in_time(world)


@launch_testing.post_shutdown_test()
class Ended(unittest.TestCase):
    def test_every_node_ended_well(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
