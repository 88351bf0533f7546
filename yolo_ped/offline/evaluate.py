"""One bag, read once, through each policy asked for, into its outputs and a summary."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from yolo_ped.bags.inputs import Arrival, read_inputs
from yolo_ped.bags.reader import open_bag
from yolo_ped.errors import InputError
from yolo_ped.network.facts import PERSON_NAMES
from yolo_ped.offline.matching import BagLabels, Score, truth_of
from yolo_ped.offline.replay import Player, Step, choose_inputs
from yolo_ped.offline.sinks import Sink, jsonl_sink, record_sink, video_sink
from yolo_ped.offline.summary import BagSummary, Tally
from yolo_ped.opening import open_pipeline
from yolo_ped.perception.detector import open_detector
from yolo_ped.perception.plan import Detector
from yolo_ped.perception.policy import PAPER_RANGES_M, POLICIES
from yolo_ped.settings import PARAMETERS, Settings, changed, dump_settings, load_settings, values_of


@dataclass(frozen=True)
class Task:
    name: str
    bag: Path
    settings: Settings
    topics: Mapping[str, str] = field(default_factory=dict)
    labels: Path | None = None
    jsonl: Path | None = None
    video: Path | None = None
    record: Path | None = None
    for_report: bool = False  # run the other policies too, and keep a picture of each alert
    in_fleet: bool = False
    given: Collection[str] = ()  # the parameters that the user set, which an event's own settings do not replace


def evaluate(task: Task, *, progress: bool = False) -> BagSummary:
    own = _event_settings(task)
    task = replace(task, settings=changed(task.settings, own))
    with ExitStack() as stack:
        bag = stack.enter_context(open_bag(task.bag))
        inputs = choose_inputs(bag, task.settings, task.topics)
        detector = open_detector(task.settings.detector)
        trial = _Trial(task, detector, _open_sinks(task, stack))
        frames = bag.counts[inputs["image"]]
        bar = stack.enter_context(tqdm(total=frames, unit="frame", leave=False, disable=None if progress else True))
        for arrival in read_inputs(bag, inputs):
            trial.play(arrival)
            bar.update(arrival.kind == "image")
        losses = bag.problems + trial.drops()
        if not trial.chosen.run.frames:
            raise InputError(f"{task.bag}: no frame of {inputs['image'].name} could be used: {'; '.join(losses)}")
        return BagSummary(
            task.name,
            runs=[tally.run for _, tally in trial.policies.values()],
            topics={kind: topic.name for kind, topic in inputs.items()},
            detector=detector.description,
            losses=losses + trial.unused_labels(),
            notices=[*trial.pipeline.notices(), *["using the event's own settings.yaml"] * bool(own)],
        )


def _event_settings(task: Task) -> dict[str, Any]:
    """What made the decision, if the bag is one of the node's events. The runtime is left to this computer."""
    file = task.bag / "settings.yaml"
    if not (file.is_file() and file.with_name("event.yaml").is_file()):
        return {}
    deciding = {name for name, one in PARAMETERS.items() if one.path[0] == "pipeline" or name == "model"}
    names = deciding - set(task.given)
    values = values_of(load_settings(file)) if names else {}
    return {name: values[name] for name in names}


def _open_sinks(task: Task, stack: ExitStack) -> list[Sink]:
    sinks = []
    if task.jsonl:
        sinks.append(stack.enter_context(jsonl_sink(task.jsonl, task.name if task.in_fleet else None)))
    if task.record:
        sinks.append(stack.enter_context(record_sink(task.record, dump_settings(task.settings))))
    if task.video:
        sinks.append(stack.enter_context(video_sink(task.video)))
    return sinks


class _Trial:
    """The policies in step with each other. The chosen one comes first, and alone reaches the sinks."""

    def __init__(self, task: Task, detector: Detector, sinks: list[Sink]) -> None:
        self._task, self._sinks = task, sinks
        settings = task.settings.pipeline
        self._labels = BagLabels(task.labels, (*settings.classes.brake, *PERSON_NAMES)) if task.labels else None
        chosen, heads = settings.policy.policy, len(detector.facts.bands_px)
        others = [name for name in POLICIES if name != chosen and (name != "paper" or heads == len(PAPER_RANGES_M))]
        self.policies: dict[str, tuple[Player, Tally]] = {}
        for name in [chosen, *others] if task.for_report else [chosen]:
            tally = Tally(name, heads, pictures=task.for_report and name == chosen)
            tally.run.against_labels = Score() if self._labels is not None else None
            tally.run.against_all = Score() if task.for_report and name != "all" else None
            # A detector keeps only as many compiled shapes as one policy needs.
            own = detector if name == chosen else open_detector(task.settings.detector)
            self.policies[name] = Player(open_pipeline(changed(task.settings, {"policy": name}), own)), tally
        player, self.chosen = self.policies[chosen]
        self.pipeline = player.pipeline

    def play(self, arrival: Arrival) -> None:
        steps = {}
        for name, (player, tally) in self.policies.items():
            for event in player.play(arrival):
                tally.add(event)
                for sink in self._sinks if tally is self.chosen else ():
                    sink(event)
                if isinstance(event, Step):
                    steps[name] = event
        if steps:
            self._score(steps)

    def drops(self) -> list[str]:
        return [
            f"dropped {count} of the {kind} messages: {cause}" for (kind, cause), count in self.pipeline.drops.items()
        ]

    def unused_labels(self) -> list[str]:
        score = self.chosen.run.against_labels
        if self._labels is None or score is None or score.frames >= len(self._labels):
            return []
        if not score.frames:
            raise InputError(f"{self._task.labels}: no stamp_ns in it is that of a frame of {self._task.bag}")
        return [f"{len(self._labels) - score.frames} of {len(self._labels)} labelled frames are not in the bag"]

    def _score(self, steps: dict[str, Step]) -> None:
        people = {name: [s for s in step.result.sightings if s.track_id is not None] for name, step in steps.items()}
        for name, step in steps.items():
            run, camera_x_m = self.policies[name][1].run, step.result.camera_x_m
            if run.against_labels and self._labels and (truth := self._labels.truth(step.frame)):
                run.against_labels.add(truth, people[name], camera_x_m)
            if run.against_all:
                run.against_all.add(truth_of(people["all"], camera_x_m), people[name])
