"""Show the version, instruction set, devices and model cache."""

import json
from argparse import ArgumentParser, Namespace

from sszsl import __version__, _core, cache
from sszsl.cli.output import plain
from sszsl.search.cuda import device_names


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of a table")


def run(options: Namespace) -> int:
    from sszsl.encoders.devices import gpu_obstacle
    from sszsl.encoders.siglip import SIGLIP2
    from sszsl.models import DEFAULT

    facts = {
        "version": __version__,
        "instruction set": _core.instruction_set(),
        "instruction sets available": ", ".join(_core.instruction_sets()),
        "threads": _core.default_threads(),
        "devices": _devices(),
        "encoder on a GPU": f"no: {obstacle}" if (obstacle := gpu_obstacle()) else "yes",
        "model": f"{DEFAULT}, on {SIGLIP2.repository}",
        "encoder weights": SIGLIP2.downloaded() or "not downloaded yet",
        "model cache": str(cache.folder()),
        "model cache size": f"{sum(path.stat().st_size for path in cache.folder().glob('*')) / 1e6:.0f} MB",
    }
    if options.json:
        print(json.dumps({name.replace(" ", "_"): value for name, value in facts.items()}))
    else:
        print("\n".join(f"{name:<28}{plain(value)}" for name, value in facts.items()))
    return 0


def _devices() -> str:
    try:
        return ", ".join(["cpu", *(f"cuda:{number} ({name})" for number, name in enumerate(device_names()))])
    except RuntimeError as error:
        return f"cpu ({error})"
