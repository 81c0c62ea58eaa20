"""Name the sketches in files and folders."""

import json
from argparse import ArgumentParser, Namespace

from sszsl.cli.options import add_labels, add_machine, labels_or_file, positive
from sszsl.cli.output import plain
from sszsl.cli.sketches import each_result, name_of


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s PATH [PATH ...] [--labels LABEL [LABEL ...]] [-k N] [--json] [options]"
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="a picture, a file of drawings, a folder, or - for stdin"
    )
    source = parser.add_mutually_exclusive_group()
    add_labels(source, "--labels", 'what to choose from in place of the built-in labels, as in: cat "hot dog"')  # type: ignore[arg-type]
    source.add_argument("--classifier", metavar="FILE", help="one that Classifier.save wrote")
    parser.add_argument(
        "-k", type=positive, default=5, metavar="N", help="labels to print for each sketch (default: 5)"
    )
    parser.add_argument(
        "--none", nargs="?", const="none of these", metavar="NAME", help="allow the answer that no label is right"
    )
    parser.add_argument("--json", action="store_true", help="print JSON Lines in place of a table")
    add_machine(parser)


def run(options: Namespace) -> int:
    from sszsl.classifier import Classifier

    machine = {"model": options.model, "device": options.device, "threads": options.threads}
    labels, failed, width = labels_or_file(options.labels, "--labels"), False, max(map(len, options.paths))
    classifier = Classifier.load(options.classifier, **machine) if options.classifier else Classifier(labels, **machine)
    for place, result in each_result(
        options.paths, lambda sketches: classifier._stream(sketches, options.k, None, options.none, True), options.json
    ):
        if result is None:
            failed = True
        elif options.json:
            print(json.dumps({**place, "predictions": [vars(prediction) for prediction in result]}))
        else:
            width = min(max(width, len(name := name_of(place))), 60)
            print(f"{name:<{width}}", *(f"{plain(guess.label)} {guess.score:.0%}" for guess in result), sep="  ")
    return int(failed)
