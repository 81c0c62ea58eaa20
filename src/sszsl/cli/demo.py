"""Serve a page to draw on, to this machine only."""

import socket
from argparse import ArgumentParser, Namespace

from sszsl.cli.options import add_machine


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--gallery", metavar="FILE", help="also show its matching photos")
    parser.add_argument("--port", type=int, metavar="N", help="default: 8000, or a free one if that is taken")
    add_machine(parser)


def run(options: Namespace) -> int:
    try:
        import uvicorn

        from sszsl.demo.server import application
    except ImportError as error:
        raise ImportError('The page needs FastAPI. Install the `demo` extra: pip install ".[demo]"') from error
    from sszsl.gallery import Gallery

    machine = {"model": options.model, "device": options.device, "threads": options.threads}
    with _listen(options.port) as listener:
        app = application(Gallery.load(options.gallery, **machine) if options.gallery else None, **machine)
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run([listener])
    return 0


def _listen(port: int | None) -> socket.socket:
    if not 0 <= (port or 0) < 65536:
        raise ValueError(f"--port is {port}, but must be from 0 to 65535.")
    try:
        listener = socket.create_server(("127.0.0.1", 8000 if port is None else port))
    except OSError:
        if port is not None:
            raise
        return _listen(0)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an acknowledgement
    return listener
