"""Downloading Universal Dependencies treebanks into a cache, in which each is either whole or absent."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from parse_gym.errors import FileError, ParseGymError
from parse_gym.escaping import terminal_text
from parse_gym.files import CACHE_VARIABLE, cache_folder, naming_full_disk, staging_path
from parse_gym.treebank.conllu.read import read_sentences
from parse_gym.treebank.licences import LICENCE_FILE, README_FILES, licence_in
from parse_gym.treebank.splits import Splits, splits_in
from parse_gym.treebank.ud.catalog import RemoteTreebank, look_up

URL_VARIABLE = "PARSE_GYM_UD_URL"
DEFAULT_URL = "https://raw.githubusercontent.com/UniversalDependencies"
TIMEOUT_SECONDS = 60

# The host lists no folders, so the parts of a large training set are found by asking for them.
PART_LETTERS = "abcdefgh"
CZECH_PARTS = ("c", "l", "m", "v", "ca", "ct", "ft", "la", "lt", "ma", "mt", "st", "va", "wt0", "wt1", "wt2")

Report = Callable[[str], object]


def _to_standard_error(message: str) -> None:
    print(terminal_text(message, keep="\n"), file=sys.stderr)


@dataclass(frozen=True)
class Download:
    """A treebank in the cache. `licence` is one line; the folder holds the full text and the credits."""

    splits: Splits
    release: str
    folder: Path
    licence: str
    was_cached: bool

    @property
    def notice(self) -> str:
        return f"UD_{self.splits.name} {self.release} is in {self.folder}\nLicence: {self.licence}"


def download_treebank(name: str, release: str | None = None, *, report: Report = _to_standard_error) -> Download:
    """Fetch a treebank unless it is cached.

    Args:
        name: The paper's code ("hu", which means UD 2.0) or a UD name ("UD_Hungarian-Szeged"). "@2.10" may follow.
        release: Such as "2.10".
        report: Is told of each file fetched, and then of the licence.
    """
    treebank = look_up(name, release)
    if treebank is None:
        raise ParseGymError(
            f"{name!r} is not a treebank's name: give a UD name, such as UD_Hungarian-Szeged, "
            "or one of the paper's codes, which `parse-gym download --list` prints"
        )
    folder = cache_folder() / f"ud-{treebank.release}" / f"UD_{treebank.name}"
    cached = folder.is_dir()
    if not cached:
        _fetch_into(folder, treebank, report)
    download = Download(splits_in(folder, treebank.name), treebank.release, folder, licence_in(folder), cached)
    if not cached:
        report(download.notice)
    return download


def _fetch_into(folder: Path, treebank: RemoteTreebank, report: Report) -> None:
    with ExitStack() as stack:
        try:
            (staging := stack.enter_context(staging_path(folder))).mkdir()
        except OSError as error:
            cause = f"cannot be written: {error.strerror}; {CACHE_VARIABLE} moves the cache"
            raise FileError(folder, cause) from error
        _Fetcher(treebank, staging, report).fetch_all()
        try:
            staging.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another process was first
                raise


class _Fetcher:
    def __init__(self, treebank: RemoteTreebank, folder: Path, report: Report) -> None:
        self.treebank, self.folder, self.report = treebank, folder, report
        self.base_url = (os.environ.get(URL_VARIABLE) or DEFAULT_URL).rstrip("/")

    def fetch_all(self) -> None:
        if not any(map(self._fetch_splits, self.treebank.prefixes)):
            url = self._url(f"{self.treebank.prefixes[0]}-ud-train.conllu")
            raise FileError(
                url,
                "not found (404), nor is any other split; check the name and the release, "
                "or say how the files' names start, as in UD_English-EWT:en_ewt",
            )
        self._fetch(LICENCE_FILE)
        any(map(self._fetch, README_FILES))

    def _fetch_splits(self, prefix: str) -> bool:
        train = self._fetch(f"{prefix}-ud-train.conllu") or self._fetch_parts(prefix)
        dev, test = self._fetch(f"{prefix}-ud-dev.conllu"), self._fetch(f"{prefix}-ud-test.conllu")
        return train or dev or test

    def _fetch_parts(self, prefix: str) -> bool:
        def fetch(part: str) -> bool:
            return self._fetch(f"{prefix}-ud-train-{part}.conllu")

        def fetch_numbered(letter: str) -> bool:
            number = 1
            while fetch(f"{letter}-{number}"):
                number += 1
            return number > 1

        if self.treebank.name.startswith("Czech-PDT") and [part for part in CZECH_PARTS if fetch(part)]:
            return True
        found = [fetch(letter) or fetch_numbered(letter) for letter in PART_LETTERS]
        if found != sorted(found, reverse=True):
            url = self._url(f"{prefix}-ud-train-{PART_LETTERS[found.index(False)]}.conllu")
            raise FileError(url, "not found (404), though a later part of the training set is there")
        return found[0]

    def _url(self, file: str) -> str:
        return f"{self.base_url}/{self.treebank.location(file)}"

    def _fetch(self, file: str) -> bool:
        """False if the host has no such file."""
        import pooch

        url, path = self._url(file), self.folder / file
        try:
            with naming_full_disk(self.folder.parent):
                pooch.HTTPDownloader(chunk_size=1 << 16, timeout=TIMEOUT_SECONDS)(url, str(path), None)
        except OSError as error:  # the errors of requests are among these
            path.unlink(missing_ok=True)
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status == HTTPStatus.NOT_FOUND:
                return False
            raise FileError(url, _failure(error, status)) from error
        if cause := _content_fault(path):
            raise FileError(url, cause)
        self.report(f"fetched {file} ({path.stat().st_size / 1e6:.1f} MB)")
        return True


def _failure(error: OSError, status: int | None) -> str:
    if status is not None:
        return f"the server answered with status {status}"
    if "IncompleteRead" in repr(error):
        return "the transfer was cut short; try again"
    return f"the download failed: {error}"


def _content_fault(path: Path) -> str | None:
    """There are no checksums to compare with, so the content has to speak for itself."""
    with path.open("rb") as stream:
        start = stream.read(256)
        stream.seek(max(0, path.stat().st_size - 4))
        end = stream.read()
    if re.match(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml)", start, re.IGNORECASE):
        return "the server sent a web page instead of the file; a proxy or a login page may be in the way"
    if path.suffix != ".conllu":
        return None
    try:
        first = next(read_sentences(path), None)
    except FileError as error:
        return f"the server sent something that is not CoNLL-U ({error.cause})"
    if first is None or not end.endswith((b"\n\n", b"\n\r\n")):
        return "the transfer was cut short: the file does not end with a whole sentence; try again"
    return None
