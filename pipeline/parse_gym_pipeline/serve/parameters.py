"""A request's parameters as text, from its query and its form. All must be UTF-8, unless it is an uploaded file."""

import io
from collections.abc import Collection
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from python_multipart import create_form_parser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import File

from parse_gym.errors import ParseGymError
from parse_gym.text_files import read_text
from parse_gym_pipeline.serve.guard import MAX_REQUEST_BYTES

MOST_PARTS = 100


async def read_parameters(request: Request, names: Collection[str]) -> dict[str, str]:
    found = _from_query(request.scope["query_string"])
    if not request.headers.get("content-type", "").lower().startswith("multipart/"):
        return found | _from_query(await request.body())
    parts = await _parts(request)
    return found | {name: _text(name, parts[name.encode()]) for name in names if name.encode() in parts}


def _from_query(query: bytes) -> dict[str, str]:
    try:
        return dict(parse_qsl(query.decode(), keep_blank_values=True, errors="strict")) if query else {}
    except UnicodeDecodeError as error:
        raise ParseGymError("the parameters are not valid UTF-8") from error


async def _parts(request: Request) -> dict[bytes, Any]:
    """Starlette's own forms would read a field that is not UTF-8 as Latin-1."""
    parts: list[Any] = []

    def keep(part: Any) -> None:
        parts.append(part)
        if len(parts) > MOST_PARTS:
            raise ParseGymError(f"the form has more than {MOST_PARTS} parts")

    headers = {"Content-Type": request.headers["content-type"].encode("latin-1")}
    try:
        parser = create_form_parser(headers, keep, keep, config={"MAX_MEMORY_FILE_SIZE": MAX_REQUEST_BYTES})
        async for piece in request.stream():
            parser.write(piece)
        parser.finalize()
    except FormParserError as error:
        raise ParseGymError(f"the form is not valid multipart/form-data: {error}") from error
    return {part.field_name: part for part in parts}


def _text(name: str, part: Any) -> str:
    if isinstance(part, File):
        return _uploaded_text(name, part.file_object)
    try:
        return (part.value or b"").decode()
    except UnicodeDecodeError as error:
        raise ParseGymError(f"the parameter {name!r} is not valid UTF-8, at byte {error.start + 1:,}") from error


def _uploaded_text(name: str, stream: Any) -> str:
    stream.name, text = name, io.StringIO()  # the name is what errors call it
    stream.seek(0)
    for piece in read_text(stream):
        text.write(piece)
        if text.tell() > MAX_REQUEST_BYTES:
            raise ParseGymError(f"unpacked, {name} is past the limit of {MAX_REQUEST_BYTES:,} characters")
    return text.getvalue()
