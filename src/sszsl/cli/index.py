"""Build a gallery of a folder's photos, or bring one up to date."""

import json
import os
from argparse import ArgumentParser, Namespace

from sszsl.cli.options import add_machine
from sszsl.cli.output import plain


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE", help="the gallery; a second run resumes and updates it"
    )
    parser.add_argument("--json", action="store_true", help="print the counts as JSON")
    add_machine(parser)


def run(options: Namespace) -> int:
    from sszsl.gallery import Gallery

    if not os.path.isdir(options.folder):
        raise FileNotFoundError(f"{options.folder} is not a folder, or cannot be reached. The gallery is unchanged.")
    machine = {"model": options.model, "device": options.device, "threads": options.threads}
    gallery = Gallery.load(options.output, **machine) if os.path.exists(options.output) else Gallery(**machine)
    report = gallery.add(options.folder, prune=True, checkpoint=options.output)
    counts = {**vars(report), "skipped": len(report.skipped)}
    if options.json:
        print(json.dumps({"photos": len(gallery), **counts}))
    else:
        print(
            f"{plain(options.output)}: {len(gallery):,} photos;",
            ", ".join(f"{count:,} {name}" for name, count in counts.items()),
        )
    return int(not report.added + report.unchanged)
