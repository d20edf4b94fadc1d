"""Finding and loading a Hugging Face encoder, from the hub or a folder. No code that comes with one is run."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from parse_gym.errors import ParseGymError, import_extra, option
from parse_gym_parser.model.pretrained import Pretrained

WEIGHT_FILES = ("*.safetensors", "pytorch_model*.bin")
TOKENIZER_AND_CONFIG_FILES = ("config.json", "*token*", "*vocab*", "merges*", "*.model", "*.spm", "*.codes")


def read_config(source: str) -> Any:
    with _loading(source) as transformers:
        return transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)


def revision_of(source: str) -> str:
    """Of the encoder as it is now."""
    if Path(source).is_dir():
        return f"sha256:{_digest(Path(source), WEIGHT_FILES)}+{_digest(Path(source), TOKENIZER_AND_CONFIG_FILES)}"
    with _loading(source) as transformers:  # the hub's cache names a model's folder after its commit
        return Path(transformers.utils.cached_file(source, "config.json")).parent.name


def checked_revision(part: Pretrained) -> str:
    """The whole revision of the encoder that `part` names. A folder must still fit all that `part` recorded of it."""
    if not part.is_local:
        return part.revision
    if not Path(part.source).is_dir() or not (revision := revision_of(part.source)).startswith(part.revision):
        raise ParseGymError(
            f"the encoder that this parser was trained with is not in {part.source}, or its weights, tokenizer or "
            f"configuration have changed: say where it is with {option('encoder', 'FOLDER')}"
        )
    return revision


def load(part: Pretrained) -> tuple[Any, Any]:
    """The tokenizer, and the encoder up to the last layer that is used."""
    checked_revision(part)
    revision = None if part.is_local else part.revision
    with _loading(part.source, revision) as transformers, torch.random.fork_rng(devices=[]):
        pinned = {"revision": revision, "trust_remote_code": False}
        tokenizer = transformers.AutoTokenizer.from_pretrained(part.source, add_prefix_space=True, **pinned)
        config = transformers.AutoConfig.from_pretrained(part.source, **pinned)
        with refusing(part.source):
            if len(tokenizer) <= len(tokenizer.all_special_ids):
                raise ValueError("it has no tokenizer")
            if config.hidden_size != part.width or config.num_hidden_layers < max(part.layers):
                raise ValueError("it has other sizes than the one that the parser was trained with")
            if getattr(config, "default_language", "") is None:
                raise ValueError("it has a module for each language: name one as default_language in its config.json")
            _keep_layers(config, max(part.layers))
        model, report = transformers.AutoModel.from_pretrained(
            part.source, config=config, dtype=torch.float32, output_loading_info=True, **pinned
        )
    if missing := [name for name in report["missing_keys"] if "pooler" not in name and "decoder" not in name]:
        raise ParseGymError(f"cannot use the encoder {part.source}: its files lack weights, such as {min(missing)}")
    if getattr(model, "pooler", None) is not None:
        model.pooler = None
    return tokenizer, (model.get_encoder() if hasattr(model, "decoder") else model).eval()


def load_embeddings(source: str) -> tuple[Any, np.ndarray]:
    """The tokenizer, and the vector with which each of its pieces enters the encoder."""
    with _loading(source) as transformers, torch.random.fork_rng(devices=[]):
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, add_prefix_space=True, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(source, dtype=torch.float32, trust_remote_code=False)
        return tokenizer, model.get_input_embeddings().weight.numpy(force=True)


@contextmanager
def refusing(source: str) -> Iterator[None]:
    """There are hundreds of architectures, and each that is no encoder of words fails in its own way."""
    try:
        yield
    except ParseGymError:
        raise
    except Exception as error:
        raise ParseGymError(f"cannot use the encoder {source}: {_cause(error)}") from error


def _keep_layers(config: Any, layers: int) -> None:
    """Some configurations have lists with an item for each layer."""
    for name, value in list(vars(config).items()):
        if name in ("attention_window", "layer_types") and isinstance(value, list):
            setattr(config, name, value[:layers])
    try:
        config.num_hidden_layers = layers
    except NotImplementedError:
        raise ValueError("its layers form blocks that pool the text, so a word has no vector of its own") from None


@contextmanager
def _loading(source: str, revision: str | None = None) -> Iterator[Any]:
    """Quiet about the layers that we leave out, and clear about a failure."""
    transformers = import_extra("transformers", "transformers")
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield transformers
    except ParseGymError:
        raise
    except Exception as error:  # the hub, each file format and each architecture have errors of their own
        name = source + (f" (revision {revision})" if revision else "")
        raise ParseGymError(
            f"cannot load the encoder {name}. It must be a folder, or a Hugging Face model that can be downloaded or "
            f"is in the cache, and need no code of its own. The cause: {_cause(error)}"
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _digest(folder: Path, patterns: Sequence[str]) -> str:
    digest = hashlib.sha256()
    for path in sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()}):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]
