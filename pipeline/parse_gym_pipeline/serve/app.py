"""Putting the server together, and running it."""

import logging
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from parse_gym.errors import ParseGymError
from parse_gym.progress import notice
from parse_gym.version import __version__
from parse_gym_pipeline.serve import udpipe
from parse_gym_pipeline.serve.editor import routes
from parse_gym_pipeline.serve.editor.file import ConflictError, open_for_editing
from parse_gym_pipeline.serve.editor.session import Session
from parse_gym_pipeline.serve.guard import Guard
from parse_gym_pipeline.serve.models import Models
from parse_gym_pipeline.serve.worker import Worker

PAGE = Path(__file__).with_name("page")
PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}


def run_server(
    sources: Sequence[str], host: str, port: int, host_names: Sequence[str], edit: Path | None, device: str
) -> None:
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        file = None if edit is None else stack.enter_context(open_for_editing(edit))
        models, worker = Models(sources, device), stack.enter_context(Worker())
        session = None if file is None else Session(file, models.default, worker)
        app = Guard(_app(models, worker, session), [host, *host_names])
        address, port = listener.getsockname()[:2]
        notice(f"Serving on http://{f'[{address}]' if ':' in address else address}:{port}/ until Ctrl-C.")
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # its warnings quote a request
        # There is no access log, since the address of a request can hold a user's text.
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ParseGymError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an answer's body waits for its header's receipt
    return listener


def _app(models: Models, worker: Worker, session: Session | None) -> FastAPI:
    app = FastAPIOffline(title="parse-gym", version=__version__, redoc_url=None)
    udpipe.add_routes(app, models, worker)
    if session is not None:
        app.include_router(routes.router(session))
    app.mount("/page", StaticFiles(directory=PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / ("paste.html" if session is None else "editor.html"), headers=PAGE_HEADERS)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(ParseGymError)
    async def refuse(_request: Request, error: ParseGymError) -> PlainTextResponse:
        return PlainTextResponse(f"{error}\n", 409 if isinstance(error, ConflictError) else 400)

    @app.exception_handler(RequestValidationError)
    async def refuse_fields(_request: Request, error: Any) -> PlainTextResponse:
        return PlainTextResponse("".join(f"{fault['loc'][-1]}: {fault['msg']}\n" for fault in error.errors()), 400)

    return app
