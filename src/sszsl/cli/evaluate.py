"""Measure a model on classes of sketches, or on sketch-photo pairs."""

import json
from argparse import ArgumentParser, Namespace

from sszsl.cli.options import add_machine, positive
from sszsl.cli.output import plain

TITLES = {
    "top1": "top-1",
    "top5": "top-5",
    "mean_per_class": "mean per class",
    "acc1": "Acc@1",
    "acc10": "Acc@10",
    "map": "mAP",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("named", nargs="?", metavar="MODEL", help="as --model (default: the shipped one)")
    parser.add_argument("data", metavar="DATA", help="in any form that `train` reads")
    parser.add_argument("--seen", metavar="DATA", help="sketches of trained classes, for the generalised setting")
    parser.add_argument("--task", choices=["classes", "pairs"], help="default: whichever the data's layout shows")
    parser.add_argument("--per-class", type=positive, metavar="N", help="the most sketches to read of a class")
    parser.add_argument("--plot", metavar="PNG", help="draw the confusion matrix")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of a table")
    add_machine(parser)


def run(options: Namespace) -> int:
    from sszsl.training.evaluation import evaluate

    keywords = {name: getattr(options, name) for name in ("seen", "task", "per_class", "plot", "device", "threads")}
    figures = evaluate(options.named or options.model, options.data, **keywords)
    if options.json:
        print(json.dumps(figures))
        return 0
    if classes := figures.pop("per_class", None):
        print(f"{'class':<32}{'sketches':>9}{'top-1':>8}{'top-5':>8}")
        for label, own in classes.items():
            print(f"{plain(label):<32}{own['sketches']:>9}{own['top1']:>8.1%}{own['top5']:>8.1%}")
        print()
    figures |= {f"generalised, {name}": share for name, share in figures.pop("generalised", {}).items()}
    for name, value in figures.items():
        print(f"{TITLES.get(name, name):<32}{value:>9{'.1%' if isinstance(value, float) else ','}}")
    return 0
