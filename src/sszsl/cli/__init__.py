"""The `sszsl` command. Results go to stdout; progress and errors go to stderr."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence

from sszsl import __version__
from sszsl.cli import classify, demo, evaluate, index, info, search, train
from sszsl.cli.output import LogLines, complain


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="sszsl", description="Names what a freehand sketch shows, and finds photos by sketch."
    )
    parser.add_argument("--version", action="version", version=f"sszsl {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (classify, index, search, train, evaluate, demo, info):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.configure(command)
    options = parser.parse_args(arguments)

    logging.basicConfig(handlers=[LogLines()])
    logging.getLogger("sszsl").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        return int(options.run(options))
    except BrokenPipeError:  # The reader has left, as `head` does; Python's last flush must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        complain(error)
        return 2
