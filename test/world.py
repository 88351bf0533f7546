"""The other end of the live tests: drivers, listeners and the node processes, in a DDS domain of their own."""

import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import rclpy
from dot_model import dotted
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile
from small_bags import noise

from yolo_ped.messages.native import native_class, to_native
from yolo_ped.messages.sensors import reading_message
from yolo_ped.readings import Beam, Calibration, Motion, Transform
from yolo_ped.results import Health, Level
from yolo_ped.ros.heartbeat import read_alert
from yolo_ped.ros.outputs import DETECTOR_TOPICS, STATUS
from yolo_ped.ros.rig import executable, ros_arguments, running

PATIENCE_S = 90
WIDTH, HEIGHT = 256, 160
LENS = Calibration(WIDTH, HEIGHT, (300.0, 0, WIDTH / 2, 0, 300.0, HEIGHT / 2, 0, 0, 1))
MOUNT = Transform("base_link", "camera", (2.0, 0.0, 1.3), (-0.5, 0.5, -0.5, 0.5))
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def is_well(alert):
    return (alert.level, alert.health) == (Level.CLEAR, Health.OK)


def read_status(message):
    (status,) = message.status
    return {"name": status.name, "message": status.message, **{pair.key: pair.value for pair in status.values}}


class Tap(list):
    """Everything heard on a topic."""

    def __init__(self, world, topic, type_name, read=lambda message: message):
        self._world, self.topic = world, topic
        world.node.create_subscription(native_class(type_name), topic, lambda m: self.append(read(m)), 200)

    def next(self, fits=lambda _: True):
        """The first from now on that fits."""
        start = len(self)
        self._world.until(lambda: any(map(fits, self[start:])), lambda: f"{self.topic} ended with {self[-1:]}")
        return next(filter(fits, self[start:]))

    def following(self, count):
        start = len(self)
        self._world.until(lambda: len(self) >= start + count)
        return self[start:]


class Drivers:
    """A camera, a range sensor and a speedometer at 10 Hz. Set an attribute to None to stop one."""

    def __init__(self, world, prefix=""):
        self._world, self._prefix, self._count = world, prefix, 0
        self.picture, self.range_m, self.speed_mps = self.empty, 40.0, 0.0
        world.send("/tf_static", MOUNT, LATCHED)
        world.send(f"{prefix}/camera/camera_info", LENS, LATCHED)
        world.node.create_timer(0.1, self._tick)

    @staticmethod
    def empty(index):
        return noise(index, (HEIGHT, WIDTH), brightest=100)

    @staticmethod
    def person(index):
        return dotted(index, WIDTH, HEIGHT)[0]

    def _tick(self):
        now_ns, self._count = time.time_ns(), self._count + 1
        if self.range_m is not None:
            self._world.send(f"{self._prefix}/proximity/range", Beam(now_ns, 0, "sonar", self.range_m, 0.2, 80, 0.2))
        if self.speed_mps is not None:
            self._world.send(f"{self._prefix}/vehicle/twist", Motion(now_ns, 0, self.speed_mps, 0.0))
        if self.picture:
            self._world.send(f"{self._prefix}/camera/image_raw", replace(self.picture(self._count), stamp_ns=now_ns))


class World:
    def __init__(self, context, stack, folder):
        self.node, self.folder = rclpy.create_node("world", context=context), folder
        self._executor, self._stack = SingleThreadedExecutor(context=context), stack
        self._executor.add_node(self.node)
        self._publishers, self._clients, self._logs = {}, {}, []
        stack.callback(self._executor.shutdown)
        stack.callback(self.node.destroy_node)

    def start(self, name, *arguments, ros=(), under=(), **parameters):
        """An installed executable, or a script in test/. Its output is `process.log()`."""
        program = [sys.executable, str(Path(__file__).with_name(name))] if name.endswith(".py") else [executable(name)]
        path = self.folder / f"{len(self._logs)}-{name}.log"
        self._logs.append(path)
        output = self._stack.enter_context(path.open("w"))
        command = [*under, *program, *map(str, arguments), *ros_arguments(parameters), *ros]
        process = self._stack.enter_context(running(command, stdout=output, stderr=output))
        process.log = path.read_text
        return process

    def until(self, done, explain=str):
        end_s = time.monotonic() + PATIENCE_S
        while not done():
            assert time.monotonic() < end_s, "\n".join([explain(), *(path.read_text() for path in self._logs)])
            self._executor.spin_once(0.02)

    def linger(self, seconds):
        end_s = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end_s)

    def ended(self, process):
        self.until(lambda: process.poll() is not None)
        return process.returncode

    def tap(self, name, node="/yolo_ped"):
        read = {"alert": read_alert, "brake": lambda message: message.data}.get(name, lambda message: message)
        return Tap(self, f"{node}/{name}", DETECTOR_TOPICS[f"~/{name}"], read)

    def diagnostics(self):
        return Tap(self, "/diagnostics", STATUS, read_status)

    def publisher(self, topic, kind, qos=10):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, qos)
        return self._publishers[topic]

    def send(self, topic, what, qos=10):
        """A reading, a plain message or a ROS message."""
        message = native(what)
        self.publisher(topic, type(message), qos).publish(message)

    def exchange(self, topic, what, tap, qos=10):
        """Send until something is heard, which shows that both ends have found each other."""
        start = len(tap)
        end_s = time.monotonic() + PATIENCE_S
        while len(tap) == start:
            assert time.monotonic() < end_s, "".join(path.read_text() for path in self._logs)
            self.send(topic, what, qos)
            self.linger(0.3)
        self.linger(0.5)

    def call(self, service, kind, **request):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.until(self._clients[service].service_is_ready)
            self.linger(0.3)  # a reply is lost if the server has not yet found the client
        future = self._clients[service].call_async(kind.Request(**request))
        self.until(future.done)
        return future.result()

    def transition(self, label, number=0):
        transition = native_class("lifecycle_msgs/Transition")(label=label, id=number)
        return self.call("/yolo_ped/change_state", ChangeState, transition=transition).success

    def state(self):
        return self.call("/yolo_ped/get_state", GetState).current_state.label

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call("/yolo_ped/set_parameters", SetParameters, parameters=parameters).results[0]

    def get(self, name, node="/yolo_ped"):
        return parameter_value_to_python(self.call(f"{node}/get_parameters", GetParameters, names=[name]).values[0])


def native(what):
    if hasattr(what, "get_fields_and_field_types"):
        return what
    return to_native(what if hasattr(what, "fields") else reading_message(what))


def pixels(image):
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)


@contextmanager
def open_world(folder):
    """Call `rig.isolate` first."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    with ExitStack() as stack:
        stack.callback(context.try_shutdown)
        yield World(context, stack, folder)
