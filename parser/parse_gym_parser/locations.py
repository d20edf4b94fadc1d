"""From whatever names a parser to its file."""

import os
import re
from pathlib import Path

from parse_gym.errors import FileError
from parse_gym.files import StrPath

PARSER_FILE = "parser.safetensors"
SHIPPED = "english", "multilingual"
ON_THE_HUB = re.compile(r"hf:/+(?P<repository>[^@]*?)(@(?P<revision>.+?))?/?")  # a `Path` drops the second slash


def find_parser(name: StrPath) -> Path:
    """A parser's folder or file, or else a shipped one's name, or else hf://OWNER/NAME[@REVISION] to download."""
    path = Path(name, PARSER_FILE) if Path(name).is_dir() else Path(name)
    if os.fspath(name) in SHIPPED and not path.exists():  # a folder named english may well hold texts
        return Path(__file__).with_name("shipped") / name / PARSER_FILE
    if Path(name).exists():
        return path
    if address := ON_THE_HUB.fullmatch(os.fspath(name)):
        return _downloaded(address)
    choices = f"{', '.join(SHIPPED)}, a folder that parse-gym parser train made, or hf://OWNER/NAME"
    raise FileError(name, f"no such parser; name {choices}")


def _downloaded(address: re.Match[str]) -> Path:
    from huggingface_hub import errors, hf_hub_download

    causes = {
        errors.HFValidationError: "is not of the form hf://OWNER/NAME[@REVISION]",
        errors.RepositoryNotFoundError: "the Hub has no such model, or it needs a login: hf auth login",
        errors.RevisionNotFoundError: "the model has no such revision",
        errors.LocalEntryNotFoundError: "the Hub cannot be reached, and the model is not in its cache",
        errors.EntryNotFoundError: f"has no {PARSER_FILE}, so it is no parse-gym parser",
    }
    try:
        return Path(hf_hub_download(address["repository"], PARSER_FILE, revision=address["revision"]))
    except Exception as error:  # a broken connection has the errors of whichever HTTP client the library uses
        known = (cause for kind, cause in causes.items() if isinstance(error, kind))
        raise FileError(address.string, next(known, f"cannot be downloaded: {error}")) from error
