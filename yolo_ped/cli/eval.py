import argparse
from pathlib import Path

from yolo_ped.cli.arguments import add_detector_arguments, bounded, detector_settings
from yolo_ped.cli.output import print_table, write_json
from yolo_ped.files import check_outputs
from yolo_ped.network.facts import person_class
from yolo_ped.offline.accuracy import FALSE_PER_IMAGE, MIN_BOX_PX
from yolo_ped.offline.head_accuracy import head_accuracy
from yolo_ped.offline.labels import read_labels
from yolo_ped.perception.detector import open_detector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, help="a COCO file, or a folder in YOLO's layout")
    add_detector_arguments(parser)
    parser.add_argument("--class", dest="name", help="the class to score (default: person)")
    parser.add_argument("--min-height", type=bounded(float, 0), default=0.0, metavar="PX", help="ignore shorter labels")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the table here")
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="write precision-recall.png and mistakes.png here")


def run(args: argparse.Namespace) -> None:
    check_outputs([args.json], [args.labels])
    labels, detector = read_labels(args.labels), open_detector(detector_settings(args))
    name = args.name or detector.facts.names[person_class(detector.facts.names)]
    result = head_accuracy(detector, labels, name, args.min_height)
    table = result.table()
    print(f"{len(result.all_heads.people)} of class {name} in {len(result.photos)} photos; {detector.description}")
    print_table(table)
    print(
        f"Percent. Recall is at {FALSE_PER_IMAGE} false boxes a photo. Boxes under {MIN_BOX_PX} px tall are left out."
    )
    if result.picks:
        print("Heads that guarded picks: " + "; ".join(f"{band}: {heads}" for band, heads in result.picks.items()))
    if args.json:
        write_json(args.json, {"runtime": detector.description, "class": name, "rows": table, "guarded": result.picks})
    if args.plots:
        from yolo_ped.offline.accuracy_plots import plot_curves, plot_mistakes

        plot_curves(args.plots / "precision-recall.png", result)
        plot_mistakes(args.plots / "mistakes.png", result)
