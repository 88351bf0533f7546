"""A pipeline with the files that its settings name. The pipeline itself does no I/O."""

from yolo_ped.messages.calibration import named_calibration
from yolo_ped.perception.plan import Detector
from yolo_ped.pipeline import Pipeline
from yolo_ped.settings import Settings


def open_pipeline(settings: Settings, detector: Detector) -> Pipeline:
    pipeline = Pipeline(settings.pipeline, detector)
    if calibration := named_calibration(settings.inputs.calibration_file):
        pipeline.on_calibration(calibration)
    return pipeline
