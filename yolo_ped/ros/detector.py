"""The detector: a lifecycle node. Configuring loads the model; activating starts a session."""

import gc
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.exceptions import InvalidHandle
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.serialization import serialize_message
from std_srvs.srv import Trigger

from yolo_ped.errors import InputError
from yolo_ped.opening import open_pipeline
from yolo_ped.perception.detector import DetectorSettings, NetworkDetector, open_detector
from yolo_ped.ros import transport
from yolo_ped.ros.main import Stop
from yolo_ped.ros.outputs import DETECTOR_TOPICS, Outputs
from yolo_ped.ros.parameters import NodeParameters
from yolo_ped.ros.process import ros_context, spin
from yolo_ped.ros.recorder import Entry, Event, Recorder
from yolo_ped.ros.session import Session
from yolo_ped.settings import Settings, dump_settings

Opener = Callable[[DetectorSettings], NetworkDetector]


class DetectorNode(LifecycleNode):
    def __init__(self, opener: Opener) -> None:
        super().__init__("yolo_ped")
        self._opener = opener
        self._settings = NodeParameters(self, lambda name: not name.startswith(("watchdog.", "gate.")))
        self._loaded: tuple[NetworkDetector, ThreadPoolExecutor, Outputs] | None = None
        self._recorder: Recorder | None = None
        self._session: Session | None = None
        self._finished = self.create_guard_condition(lambda: self._session.collect() if self._session else None)
        self.create_service(Trigger, "~/reset", self._reset)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = _refusing_invalid(service.callback)

    def autostart(self) -> bool:
        """False if it was wanted and failed."""
        steps = (self.trigger_configure, self.trigger_activate) if self._settings.settings.autostart else ()
        return all(step() == TransitionCallbackReturn.SUCCESS for step in steps)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._configure)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._activate)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._deactivate)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._unload)

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self._unload()
        super().destroy_node()

    def _attempt(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            step()
        except (InputError, OSError) as error:
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        except Exception:  # rclpy would swallow it
            sys.excepthook(*sys.exc_info())
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        settings = self._settings.reload()
        detector = self._opener(settings.detector)
        open_pipeline(settings, detector)  # so that a bad class or calibration file fails now
        self._recorder = self._open_recorder(settings, detector) if settings.recorder.enabled else None
        self._loaded = detector, ThreadPoolExecutor(1, "inference"), Outputs(self, DETECTOR_TOPICS)
        self._settings.lock(lambda new: self._session.pipeline.retune(new.pipeline) if self._session else None)
        self.get_logger().info(f"model {settings.detector.model} on {detector.description}; {settings.profile} profile")

    def _activate(self) -> None:
        assert self._loaded
        detector, _, outputs = self._loaded
        self._session = Session(self, self._settings.settings, detector, outputs, self._submit, self._recorder)
        self._session.beat()
        self.get_logger().info("active")

    def _deactivate(self) -> None:
        if self._session:
            self._session.close()
        if self._recorder:
            self._recorder.flush()
        self._session = None

    def _unload(self) -> None:
        self._deactivate()
        if self._loaded:
            _, worker, outputs = self._loaded
            worker.shutdown(wait=False, cancel_futures=True)
            outputs.close()
        if self._recorder:
            self._recorder.close()
        self._loaded = self._recorder = None
        self._settings.unlock()

    def _submit(self, work: Callable[[], Any]) -> Future:
        assert self._loaded
        future = self._loaded[1].submit(work)
        future.add_done_callback(self._wake)
        return future

    def _wake(self, _: Future) -> None:
        with suppress(InvalidHandle):  # the node was destroyed meanwhile
            self._finished.trigger()

    def _open_recorder(self, settings: Settings, detector: NetworkDetector) -> Recorder:
        from yolo_ped.ros.events import EventFolder  # rosbags is slow to import

        facts = {"node": self.get_name(), "runtime": detector.description, "model_sha256": detector.model.digest}
        folder = EventFolder(settings.recorder, facts, serialize_message)

        def save(event: Event, entries: list[Entry]) -> None:
            self.get_logger().info(f"recorded {folder.save(event, entries, dump_settings(self._settings.settings))}")

        return Recorder(settings.recorder, save)

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._session:
            self._session.pipeline.release()
            self._session.beat()
        response.success = self._session is not None
        response.message = "released; a threat that is still there brakes again" if self._session else "not active"
        return response


def _refusing_invalid(change_state: Callable) -> Callable:
    """rclpy ends the process when asked for a transition that the current state does not have."""

    def guarded(request: ChangeState.Request, response: ChangeState.Response) -> ChangeState.Response:
        with suppress(RuntimeError):
            return change_state(request, response)
        return response

    return guarded


def main(stop: Stop, opener: Opener = open_detector) -> int:
    transport.use_profile()
    sys.setswitchinterval(0.001)  # the worker and the executor each wait at most this long for the other
    gc.freeze()  # else a full collection walks every imported module, in the middle of some frame
    with ros_context():
        node = DetectorNode(opener)
        if not (stop or node.autostart()):
            node.destroy_node()
            return 1
        spin(node, stop)
    return 0
