"""Our stored models: one safetensors file with a JSON description inside. Reading one never unpickles."""

import hashlib
import json
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from parse_gym.errors import FileError
from parse_gym.files import StrPath, atomic_write

METADATA_KEY = "parse-gym"
FIRST_VERSION_WITH_CHECKSUM = 2
PACKED, MOST_UNPACKED_BYTES = "packed description", 2**29

Tensors = Mapping[str, np.ndarray]


class UnknownPartError(ValueError):
    """A file has a part from a later release."""


@dataclass(frozen=True)
class ModelFormat:
    """A kind of file ("oracle", "parser", ...) and the newest version of it that we write and read.

    Attributes:
        packed: The keys of the description that are long, and so are stored compressed, as a tensor of bytes.
    """

    kind: str
    version: int = 2
    packed: Collection[str] = ()

    def write(self, path: StrPath, tensors: Tensors, description: Mapping[str, Any]) -> None:
        header = json.loads(json.dumps({"kind": self.kind, "format_version": self.version, **description}))
        contiguous = {name: np.require(tensor, requirements="C") for name, tensor in tensors.items()}
        if long := {key: header.pop(key) for key in self.packed if key in header}:
            contiguous[PACKED] = np.frombuffer(zlib.compress(json.dumps(long).encode()), np.uint8)
        header["checksum"] = checksum(contiguous, header)
        with atomic_write(path) as stream:
            stream.write(save(contiguous, metadata={METADATA_KEY: json.dumps(header)}))

    @contextmanager
    def read(self, path: StrPath) -> Iterator[tuple[dict[str, np.ndarray], dict[str, Any]]]:
        """Yield the tensors and the description. A missing key or a wrong shape in the block means a damaged file."""
        if not Path(path).is_file():
            raise FileError(path, f"no such {self.kind} file")
        try:
            with safe_open(path, framework="numpy") as file:
                description = json.loads((file.metadata() or {}).get(METADATA_KEY, "{}"))
                if (kind := description.get("kind")) != self.kind:
                    other = f": its kind is {kind!r}" if kind else ""
                    raise FileError(path, f"is no parse-gym {self.kind} file{other}")
                if (version := description["format_version"]) > self.version:
                    raise FileError(path, f"has format version {version}, newer than {self.version}: upgrade parse-gym")
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            has_checksum = "checksum" in description or version >= FIRST_VERSION_WITH_CHECKSUM
            if has_checksum and description.pop("checksum") != checksum(tensors, description):
                raise FileError(path, f"is a damaged {self.kind} file: its content does not match its checksum")
            if PACKED in tensors:
                description |= json.loads(zlib.decompressobj().decompress(tensors.pop(PACKED), MOST_UNPACKED_BYTES))
            yield tensors, description
        except FileError:
            raise
        except UnknownPartError as error:
            raise FileError(path, f"{error}: upgrade parse-gym") from error
        except SafetensorError as error:
            raise FileError(path, f"is cut short, or is no parse-gym {self.kind} file ({error})") from error
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RuntimeError, zlib.error) as error:
            raise FileError(path, f"is a damaged {self.kind} file ({type(error).__name__}: {error})") from error


def checksum(tensors: Tensors, description: Any) -> str:
    """SHA-256 over a description and over each tensor's name, type, shape and bytes."""
    digest = hashlib.sha256(json.dumps(description).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(np.require(tensor, requirements="C").data)
    return digest.hexdigest()


def part_name(description: Mapping[str, Any], role: str, known: Collection[str]) -> str:
    """The name of the part that a file has in this role, such as "bilstm-1". A name ends in the part's version."""
    if (name := description["parts"][role]["name"]) not in known:
        raise UnknownPartError(f"has the {role} {name!r}, which this release does not know")
    return name
