import sys
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

MANIFEST = ElementTree.parse("package.xml")

# Later releases of these would make pip replace the numpy of Humble and JetPack 6 (1.21) or Jazzy and JetPack 7 (1.26).
KEEP_NUMPY = {
    "3.10": ("contourpy<1.3", "matplotlib<3.9", "onnx<1.18", "scipy<1.11"),
    "3.12": ("contourpy<1.4", "ml_dtypes<0.6", "scipy<1.18"),
}


def shared(folder: str) -> tuple[str, list[str]]:
    return f"share/yolo_ped/{folder}", sorted(str(path) for path in Path(folder).glob("[!.]*") if path.is_file())


data_files = [shared("config"), shared("models")]
scripts = ["yolo-ped = yolo_ped.cli.main:main"]

# pip puts scripts on the PATH, where `play` and `watchdog` would hide other programs. Only colcon installs the nodes.
if not {"bdist_wheel", "dist_info", "editable_wheel"} & set(sys.argv):
    scripts += [f"{name} = yolo_ped.ros.main:{name}" for name in ("detector", "watchdog", "gate", "play", "demo")]
    data_files += [
        shared("launch"),
        ("share/yolo_ped", ["package.xml"]),
        ("share/ament_index/resource_index/packages", ["resource/yolo_ped"]),
    ]

setup(
    name="yolo_ped",
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["yolo_ped*"]),
    package_data={"yolo_ped.offline": ["*.html"]},
    data_files=data_files,
    entry_points={"console_scripts": scripts},
    # OpenCV, torch and the runtimes are extras, so that a plain install leaves a Jetson's own builds alone.
    install_requires=[
        "jinja2",
        "matplotlib",
        "numpy>=1.21",
        "onnx>=1.14",
        "pillow>=9",
        "pycocotools",
        "pyyaml",
        "rosbags>=0.11",
        "safetensors",
        "scipy",
        "tqdm",
        *(f"{cap}; python_version == '{python}'" for python, caps in KEEP_NUMPY.items() for cap in caps),
    ],
    extras_require={
        "cpu": ["opencv-python-headless>=4.5", "onnxruntime>=1.16", "openvino; platform_machine in 'x86_64 AMD64'"],
        "train": ["torch"],
        "cluster": ["dask[distributed]"],
        "test": ["hypothesis", "mcap", "pytest", "setuptools>=70.1"],
    },
)
