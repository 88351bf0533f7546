"""What the launch tests share."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_testing.actions import ReadyToTest

from yolo_ped.ros.rig import isolate


def described(file, **arguments):
    isolate()
    source = PythonLaunchDescriptionSource(str(Path(get_package_share_directory("yolo_ped"), "launch", file)))
    return LaunchDescription([IncludeLaunchDescription(source, launch_arguments=arguments.items()), ReadyToTest()])
