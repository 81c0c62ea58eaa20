"""Find the photos of a gallery that match a sketch."""

import json
import os
from argparse import ArgumentParser, Namespace

from sszsl.cli.options import add_machine, positive
from sszsl.cli.output import plain
from sszsl.cli.sketches import each_result, name_of


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="FILE", help="a gallery that `index` wrote")
    parser.add_argument(
        "paths", nargs="+", metavar="SKETCH", help="a picture, a file of drawings, a folder, or - for stdin"
    )
    parser.add_argument("-k", type=positive, default=10, metavar="N", help="matches for each sketch (default: 10)")
    parser.add_argument("--json", action="store_true", help="print JSON Lines, a line for each match")
    parser.add_argument("--sheet", metavar="PNG", help="also draw each sketch beside its matches")
    add_machine(parser)


def run(options: Namespace) -> int:
    from sszsl.cli.sheet import Sheet
    from sszsl.gallery import Gallery

    gallery = Gallery.load(options.gallery, model=options.model, device=options.device, threads=options.threads)
    sheet, failed = Sheet(options.sheet, options.k) if options.sheet else None, False
    if sheet and os.path.exists(sheet.path):
        own = (options.gallery, *options.paths, *(photo.path for photo in gallery._photos.values()))
        if any(path and os.path.exists(path) and os.path.samefile(path, sheet.path) for path in own):
            raise ValueError(f"The sheet would replace {sheet.path}, which this search reads. Give it another name.")
    for place, matches in each_result(
        options.paths,
        lambda sketches: gallery._stream(sheet.noting(sketches) if sheet else sketches, options.k, None, True),
        options.json,
    ):
        failed |= matches is None
        if matches and not options.json and (len(options.paths) > 1 or place != {"path": options.paths[0]}):
            print(name_of(place))
        for rank, match in enumerate(matches or [], 1):
            if options.json:
                print(
                    json.dumps(
                        {
                            **vars(match),
                            "rank": rank,
                            "sketch": place["path"],
                            **{key: place[key] for key in place.keys() - {"path"}},
                        }
                    )
                )
            else:
                print(
                    f"{rank:>3}  {match.distance:.3f}  {plain(match.key)}",
                    *[plain(match.path)] * (match.path not in (None, match.key)),
                    sep="  ",
                )
        if sheet:
            sheet.show(matches)
    if sheet:
        sheet.save()
    return int(failed)
