"""Train a model on classes of sketches, on their features, or on sketch-photo pairs."""

from argparse import ArgumentParser, Namespace
from typing import Any

from sszsl.cli.options import add_device, add_labels, labels_or_file, positive
from sszsl.cli.output import plain


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA -o FOLDER [--recipe paper] [options]"
    add = parser.add_argument
    add(
        "data",
        metavar="DATA",
        help="folders of classes, Quick, Draw! files, CMPlaces, an .npz of features, or sketch/ and photo/",
    )
    add("-o", "--output", required=True, metavar="FOLDER", help="a new folder, for --model to open")
    add("--recipe", choices=["default", "paper"], default="default")
    add("--encoder", metavar="NAME", help="a timm model")
    add("--task", choices=["classes", "pairs"], help="default: whichever the data's layout shows")
    add("--epochs", type=float, metavar="N")
    add("--size", type=positive, metavar="PIXELS")
    add("--per-class", type=positive, metavar="N", help="the most sketches to read of a class (default: 2000)")
    add("--seed", type=int, default=0)
    add_device(parser)
    classes = parser.add_argument_group("for classes")
    add_labels(classes, "--seen", "the classes to train on (default: all in DATA)")  # type: ignore[arg-type]
    add_labels(classes, "--unseen", "classes to describe and not train on; or their folder")  # type: ignore[arg-type]
    classes.add_argument("--words", metavar="FILE", help="word2vec, GloVe or fastText vectors")
    classes.add_argument("--cartoons", metavar="FOLDER", help="with a folder for each class")
    classes.add_argument("--photos", metavar="FOLDER", help="with a folder for each class")
    classes.add_argument("--texts", metavar="PATH", help="descriptions: a CSV or JSON file, or a folder for each class")
    classes.add_argument("--modalities", metavar="WCIT", help="use only these")
    classes.add_argument("--direction", metavar="s2v|v2s", help="of the semantic branch (default: s2v)")
    classes.add_argument("--branch-steps", type=positive, metavar="N", help="default: 1000")
    parser.add_argument_group("for pairs").add_argument(
        "--pretrain", metavar="DATA", help="classes that Sketch-a-Net learns first"
    )


def run(options: Namespace) -> int:
    from sszsl.training.recipes import train

    given: dict[str, Any] = vars(options) | {
        name: labels_or_file(getattr(options, name), f"--{name}") for name in ("seen", "unseen")
    }
    train(**{name: value for name, value in given.items() if value is not None and name != "run"})
    print(plain(options.output))
    return 0
