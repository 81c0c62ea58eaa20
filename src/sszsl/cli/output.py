"""Users' text on a terminal."""

import logging
import re
import sys


def plain(text: object) -> str:
    """With control characters spelled out, so that a file's name cannot drive the terminal or forge a line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda found: ascii(found[0])[1:-1], str(text))


def complain(message: object) -> None:
    print(f"sszsl: {plain(message)}", file=sys.stderr)


class LogLines(logging.Handler):
    """Above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(plain(record.getMessage()), sys.stderr)
