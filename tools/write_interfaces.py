"""Write an interface package, for colcon to build, for each message package that this ROS lacks."""

import sys
from importlib.util import find_spec
from pathlib import Path

from yolo_ped.messages.definitions import DEFINITIONS

MANIFEST = """<?xml version="1.0"?>
<package format="3">
  <name>{package}</name>
  <version>0.0.0</version>
  <description>The messages of {package} that yolo_ped uses.</description>
  <maintainer email="maintainers@example.org">yolo_ped maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
CMAKE = """cmake_minimum_required(VERSION 3.16)
project({package})
foreach(needed ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${{needed}} REQUIRED)
endforeach()
rosidl_generate_interfaces({package} {files} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""


def write_package(folder: Path) -> None:
    texts = {name: text for name, text in DEFINITIONS.items() if name.startswith(f"{folder.name}/")}
    files = {f"msg/{name.rpartition('/')[2]}.msg": text for name, text in texts.items()}
    files["CMakeLists.txt"] = CMAKE.format(package=folder.name, files=" ".join(files))
    files["package.xml"] = MANIFEST.format(package=folder.name)
    (folder / "msg").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


if __name__ == "__main__":
    for package in {name.partition("/")[0] for name in DEFINITIONS}:
        if find_spec(package) is None:
            write_package(Path(sys.argv[1], package))
