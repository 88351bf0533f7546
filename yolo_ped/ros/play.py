"""Publish a bag's camera, range, twist and mounts on the detector's input topics. It needs no rosbag2."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path

from rclpy.utilities import remove_ros_args

from yolo_ped.bags.inputs import NONE, find_inputs, topic_flag
from yolo_ped.bags.reader import open_bag
from yolo_ped.cli.arguments import bounded
from yolo_ped.errors import InputError
from yolo_ped.messages.inputs import INPUT_TYPES
from yolo_ped.ros.main import Stop
from yolo_ped.ros.player import Player
from yolo_ped.ros.process import executing, ros_context
from yolo_ped.ros.sources import Cue, bag_cues, reading_cues
from yolo_ped.simulation.demo import demo_readings

OPENING_NS = 10**9  # a lens or a mount within this of the start is sent ahead


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="play", description=__doc__)
    add = parser.add_argument
    add("bag", type=Path, nargs="?", help="without one, a built-in drawn scene")
    add("--rate", type=bounded(float, 0.01, 100), default=1.0, help="times real time")
    add("--loop", action="store_true")
    add("--clock", action="store_true", help="publish /clock, for nodes with use_sim_time")
    add("--in-step", action="store_true", help="wait for each frame's result, so that none is skipped; use --clock")
    for kind in INPUT_TYPES:
        add(topic_flag(kind), metavar="TOPIC", help=f"in the bag; found by type unless named; `{NONE}` leaves it out")
    return parser.parse_args(remove_ros_args()[1:])


def _play(args: argparse.Namespace, types: Iterable[str], cues: Callable[[], Iterable[Cue]], stop: Stop) -> None:
    first = next(iter(cues()), None)
    if first is None:
        raise InputError(f"{args.bag}: no message could be read")
    player = Player(types, stop, rate=args.rate, clock=args.clock, in_step=args.in_step)
    with executing(player):
        opening = takewhile(lambda cue: cue.time_ns < first.time_ns + OPENING_NS, cues())
        player.prepare([first, *(cue for cue in opening if cue.kind in ("camera_info", "tf"))])
        player.play(cues())
        while args.loop and not stop:
            player.play(cues())
        player.finish()
        player.get_logger().info(f"played {player.frames} frames; the detector answered {player.results}")


def main(stop: Stop) -> None:
    with ros_context(), ExitStack() as stack:
        args = _arguments()
        if not args.bag:
            drawn = reading_cues(demo_readings())
            return _play(args, {cue.type for cue in drawn}, lambda: drawn, stop)
        bag = stack.enter_context(open_bag(args.bag.expanduser()))
        inputs = find_inputs(bag, {kind: getattr(args, f"{kind}_topic") for kind in INPUT_TYPES})
        lost: Counter[str] = Counter()

        def cues() -> Iterable[Cue]:
            lost.clear()  # so that it counts one pass
            return bag_cues(bag, inputs, lambda cause: lost.update([cause]))

        _play(args, [topic.type for topic in inputs.values()], cues, stop)
        for problem in (*bag.problems, *(f"{count} messages left out: {cause}" for cause, count in lost.items())):
            print(f"play: {args.bag}: {problem}", file=sys.stderr)
    return None
