"""The detector and its watchdog, and optionally the velocity gate and rviz."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

TOPICS = {
    "image": "camera/image_raw",
    "camera_info": "camera/camera_info",
    "range": "proximity/range",
    "twist": "vehicle/twist",
    "cmd_vel_in": "cmd_vel_in",
    "cmd_vel_out": "cmd_vel_out",
}
# An argument that is left empty does not override the settings file.
SETTINGS = {
    "params": ("params_file", "A settings file."),
    "profile": ("profile", "car, shuttle or robot."),
    "model": ("model", "A shipped name, a folder, or a cfg with its weights beside it."),
    "policy": ("policy", "guarded, all or paper."),
}
SWITCHES = {
    "use_sim_time": "Follow /clock.",
    "gate": "Pass cmd_vel_in to cmd_vel_out, and send zero on BRAKE.",
    "rviz": "Open rviz2.",
    "end_with_detector": "End when the detector does. On a vehicle, the watchdog must outlive it.",
}


def nodes(context):
    given = context.launch_configurations
    on = {name for name in SWITCHES if given[name].lower() == "true"}
    parameters = {parameter: given[name] for name, (parameter, _) in SETTINGS.items() if given[name]}
    time = {"use_sim_time": "use_sim_time" in on}
    shared = {
        "package": "yolo_ped",
        "namespace": given["namespace"],
        "parameters": [parameters | time],
        "remappings": [(topic, given[name]) for name, topic in TOPICS.items() if given[name] != topic],
        "output": "screen",
    }
    ending = [Shutdown(reason="the detector ended")] if "end_with_detector" in on else None
    started = [Node(executable="detector", on_exit=ending, **shared), Node(executable="watchdog", **shared)]
    if "gate" in on:
        started.append(Node(executable="gate", **shared))
    if "rviz" in on:
        view = ["-d", str(Path(get_package_share_directory("yolo_ped"), "config", "yolo_ped.rviz"))]
        started.append(
            Node(package="rviz2", executable="rviz2", namespace=given["namespace"], arguments=view, parameters=[time])
        )
    return started


def generate_launch_description():
    arguments = [
        ("namespace", "", "One for each camera.", None),
        *((name, topic, "A topic.", None) for name, topic in TOPICS.items()),
        *((name, "", doc, None) for name, (_, doc) in SETTINGS.items()),
        *((name, "false", doc, ["true", "false", "True", "False"]) for name, doc in SWITCHES.items()),
    ]
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=doc, choices=choices)
        for name, default, doc, choices in arguments
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
