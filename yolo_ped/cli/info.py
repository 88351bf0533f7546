import argparse

from yolo_ped.cli.arguments import add_size_argument, check_size
from yolo_ped.cli.output import print_table
from yolo_ped.files import read_text
from yolo_ped.network.cfg import parse_cfg
from yolo_ped.network.model import find_cfg, load_model, weights_beside


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", nargs="?", default="default", help="a shipped name, a folder or a cfg; weights are optional"
    )
    add_size_argument(parser, "416")
    parser.add_argument("--layers", action="store_true", help="list every layer too")


def run(args: argparse.Namespace) -> None:
    cfg, (width, height) = find_cfg(args.model), args.size
    graph = parse_cfg(read_text(cfg), str(cfg))
    check_size(args.size, graph.stride)
    facts = load_model(args.model).facts if weights_beside(cfg) else None
    ranks = facts.ranks if facts else {}
    print(f"{cfg}, at {width}x{height}")
    kept = {"+".join(map(str, heads)): graph.keep(heads) for heads in graph.head_sets}
    print_table(
        [
            {"heads": name, "layers": len(part.layers), "convolutions": len(part.convs)}
            | {"BFLOPs": part.bflops(width, height), "MB in FP32": f"{4 * part.weight_count / 1e6:.2f}"}
            | ({"BFLOPs as factored": part.factored(ranks).bflops(width, height)} if ranks else {})
            for name, part in kept.items()
        ],
        digits=3,
    )
    if facts:
        bands = ", ".join(f"head {n} {low:.0f}-{high:.0f} px" for n, (low, high) in enumerate(facts.bands_px))
        print(f"{'Measured' if facts.ranges else 'Assumed'}: {bands}; score threshold {facts.score_threshold}")
    if args.layers:
        print_table(
            [
                {"layer": index, "kind": type(layer).__name__, "reads": ",".join(map(str, layer.inputs))}
                | {"output": f"{width // layer.stride}x{height // layer.stride}x{layer.channels}"}
                | {"for heads": ",".join(str(n) for n in range(len(graph.heads)) if index in kept[str(n)].layers)}
                for index, layer in graph.layers.items()
            ]
        )
