import argparse
from pathlib import Path

from yolo_ped.cli.arguments import add_size_argument, check_size
from yolo_ped.errors import InputError
from yolo_ped.files import replacing
from yolo_ped.network.model import find_cfg, load_model
from yolo_ped.network.to_onnx import PRECISIONS, to_onnx
from yolo_ped.network.weights import darknet_bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", default="default", help="a shipped name, a folder or a cfg")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--format", choices=("all", "onnx", "darknet"), default="all")
    add_size_argument(parser, "832x480")
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32", help="of the ONNX files")


def run(args: argparse.Namespace) -> None:
    model, stem = load_model(args.model), find_cfg(args.model).stem
    width, height = args.size
    check_size(args.size, model.graph.stride)
    if args.out.resolve() == find_cfg(args.model).parent.resolve():
        raise InputError(f"{args.out}: is the model's own folder; choose another")
    if args.precision.startswith("int8") and not model.facts.ranges:
        raise InputError(f"{args.model}: has no INT8 ranges; run `yolo-ped calibrate`")

    def write(name: str, content: bytes) -> None:
        with replacing(args.out / name) as scratch:
            scratch.write_bytes(content)
        print(args.out / name)

    if args.format != "onnx":
        if (args.out / f"{stem}.weights").exists():
            raise InputError(f"{args.out}: already holds {stem}.weights; choose another folder")
        write(f"{stem}.cfg", model.cfg.encode())
        write(f"{stem}.weights", darknet_bytes(model.graph, model.weights))
        write(f"{stem}.names", "".join(f"{name}\n" for name in model.facts.names).encode())
    if args.format != "darknet":
        for heads in model.graph.head_sets:
            name = f"{stem}-heads{''.join(map(str, heads))}-{width}x{height}-{args.precision}.onnx"
            write(name, to_onnx(model, heads, width, height, args.precision))
