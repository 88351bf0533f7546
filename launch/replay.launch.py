"""vehicle.launch.py, fed from a bag on sim time. It takes that file's arguments too, and ends with the bag."""

import shlex
from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

TOPICS = {
    "image": "camera/image_raw",
    "camera_info": "camera/camera_info",
    "range": "proximity/range",
    "twist": "vehicle/twist",
}


def player(context):
    """A topic argument names the topic in the bag, which is then published under that name."""
    given = context.launch_configurations
    named = {name: given[name] for name, topic in TOPICS.items() if given[name] != topic}
    arguments = [*filter(None, [given["bag"]]), "--clock", "--rate", given["rate"], *shlex.split(given["play_args"])]
    arguments += [f"--{name.replace('_', '-')}-topic={topic}" for name, topic in named.items()]
    return [
        Node(
            package="yolo_ped",
            executable="play",
            namespace=given["namespace"],
            arguments=arguments,
            remappings=[(TOPICS[name], topic) for name, topic in named.items()],
            output="screen",
            on_exit=[Shutdown(reason="the bag ended")],
        )
    ]


def generate_launch_description():
    vehicle = PythonLaunchDescriptionSource(str(Path(__file__).with_name("vehicle.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", default_value="", description="Without one, a built-in drawn scene."),
            DeclareLaunchArgument("rate", default_value="1.0", description="Times real time."),
            DeclareLaunchArgument("play_args", default_value="", description="Such as --loop or --in-step."),
            IncludeLaunchDescription(
                vehicle, launch_arguments=[("use_sim_time", "true"), ("end_with_detector", "true")]
            ),
            OpaqueFunction(function=player),
        ]
    )
