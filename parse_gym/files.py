"""Reading settings files, and writing files so that none is ever left half written."""

import codecs
import errno
import os
import re
import secrets
import shutil
import time
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from parse_gym.errors import FileError

StrPath = str | os.PathLike[str]
CACHE_VARIABLE = "PARSE_GYM_CACHE"
ON_WINDOWS = os.name == "nt"
STAGED_NAME = re.compile(r"\.(?P<target>.+)\.[0-9a-f]{8}\.tmp", re.DOTALL)
SECONDS_BEFORE_RENAMING_AGAIN = (0.1, 0.4, 1.5)


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` if the block ends without an error."""
    if Path(path).is_dir():
        raise FileError(path, "is a folder; name a file to write")
    with naming_full_disk(path), ExitStack() as stack:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or /dev/stdout must not be replaced
            yield stack.enter_context(Path(path).open("wb"))
            return
        target = Path(path).resolve()  # write through a symbolic link
        try:
            temporary = stack.enter_context(staging_path(target))
            stream = temporary.open("xb")
        except OSError as error:
            raise FileError(path, f"cannot be written: {error.strerror}") from error
        with stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        _replace(temporary, target)


@contextmanager
def naming_full_disk(path: StrPath) -> Iterator[None]:
    """The system's error does not say which file was being written."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise FileError(path, f"cannot be written: {error.strerror}") from error


@contextmanager
def staging_path(target: Path) -> Iterator[Path]:
    """A hidden path at which to build `target`, a file or a folder. What killed writers left there is removed first."""
    target.parent.mkdir(parents=True, exist_ok=True)
    name = target.name[:50]
    for path in target.parent.glob(".*.tmp"):
        if (match := STAGED_NAME.fullmatch(path.name)) and (match["target"] == name or _lock_path(path).exists()):
            with suppress(OSError), _owning(path):  # a live writer's lock is not to be had
                pass
    with _owning(target.with_name(f".{name}.{secrets.token_hex(4)}.tmp")) as path:
        yield path


def _lock_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


@contextmanager
def _owning(path: Path) -> Iterator[Path]:
    """Lock `path` for the block, and then remove it. The system frees the lock of a process that dies."""
    from filelock import FileLock  # slow to import

    lock = FileLock(_lock_path(path))
    lock.acquire(timeout=0)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
        lock.release()
        _lock_path(path).unlink(missing_ok=True)


def _replace(temporary: Path, target: Path) -> None:
    """Windows refuses while another program has the target open, which a virus scanner does for a moment."""
    for pause in SECONDS_BEFORE_RENAMING_AGAIN if ON_WINDOWS else ():
        with suppress(PermissionError):
            temporary.replace(target)
            return
        time.sleep(pause)
    try:
        temporary.replace(target)
    except OSError as error:
        raise FileError(target, f"cannot be replaced: {error.strerror}; does a program have it open?") from error


def read_toml(path: StrPath) -> dict[str, Any]:
    """A TOML file as editors save it: UTF-8, or UTF-16 with a byte-order mark."""
    try:
        data = Path(path).read_bytes()
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise FileError(path, "is not valid UTF-8", line=data.count(b"\n", 0, error.start) + 1) from error
    except tomllib.TOMLDecodeError as error:
        raise FileError(path, f"is not valid TOML: {error}") from error


def cache_folder() -> Path:
    """For downloads and other files that can be made again."""
    if folder := os.environ.get(CACHE_VARIABLE):
        return Path(folder).expanduser()
    import pooch

    return pooch.os_cache("parse-gym")
