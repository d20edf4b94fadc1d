"""From a run's settings and sentences to its untrained network, optimizer and batches."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from parse_gym.oracles.base import Oracle
from parse_gym.progress import ReportProgress
from parse_gym_parser.encoders.interface import open_pretrained
from parse_gym_parser.encoders.word_vectors import read_word_table
from parse_gym_parser.heads.built_in import AUXILIARY, BUILT_IN, REQUIRED, with_heads
from parse_gym_parser.heads.head import Head
from parse_gym_parser.heads.labels import signal_count
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.migration import migrate_checkpoint
from parse_gym_parser.model.pretrained import Pretrained
from parse_gym_parser.model.vocabulary import Vocabulary
from parse_gym_parser.settings import ParserSettings
from parse_gym_parser.settings.stored import stored_settings
from parse_gym_parser.stored import Model
from parse_gym_parser.training.data import TrainingData
from parse_gym_parser.training.examples import Examples
from parse_gym_parser.training.growing import grown_blueprint, grown_model
from parse_gym_parser.training.learner import Learner
from parse_gym_parser.training.run_files import Checkpoint
from parse_gym_parser.training.segmenting import adopted_segmenter, train_segmenter
from parse_gym_parser.training.teachable import Epoch
from parse_gym_parser.training.vector_cache import CachedVectors


def pretrained_part(settings: ParserSettings) -> Pretrained | None:
    """The encoder of a new parser, as it is today. One that cannot be used is refused."""
    if settings.encoder is None or settings.start_from is not None:
        return None
    from parse_gym_parser.encoders.pretrained import describe_encoder

    return describe_encoder(settings.encoder, settings.network.pretrained_units)


def new_model(
    settings: ParserSettings,
    oracle: Oracle,
    heads: Sequence[type[Head]],
    data: TrainingData,
    epoch: Epoch,
    start: Model | None,
    device: torch.device,
) -> Model:
    """The network's tables and shapes, and a trained segmenter. It has weights only if it goes on from `start`."""
    network, sentences = settings.network, epoch.sentences
    if start is None:
        vocabulary = Vocabulary.collect(network, sentences)
        if network.word_vectors is not None:
            vocabulary = vocabulary.grown({"form": read_word_table(network.word_vectors, vocabulary).keys})
        blueprint = Blueprint(oracle.system, network, vocabulary, pretrained_part(settings))
        blueprint = with_heads(blueprint, [*REQUIRED, *network.heads], sentences, heads)
        model = Model(blueprint, {}, np.zeros(signal_count(blueprint)))
    else:
        start.require_all_heads()
        # Only heads that fill a column are added: the others would change how the old ones decide.
        wanted = [kind.name for kind in BUILT_IN if kind.columns and kind.name in network.heads]
        is_starter = stored_settings(start).starter
        blueprint = replace(grown_blueprint(start.blueprint, sentences, is_starter), network=network)
        model = grown_model(start, with_heads(blueprint, wanted, sentences, heads))
        if is_starter and model.segmentation is not None:
            model = replace(model, segmentation=adopted_segmenter(model.segmentation, data.gold))
    if not network.segmenter:
        return model
    encoder = open_pretrained(model, str(device))
    read_text = encoder.read_text if encoder and encoder.gives_offsets else None
    segmentation = train_segmenter(epoch.gold or data.gold, data.dev, model.segmentation, settings.segmenter, read_text)
    return replace(model, segmentation=segmentation)


def resumed_model(path: Path, heads: Sequence[type[Head]], checkpoint: Checkpoint) -> Model:
    """The best model so far. It says what the rows of the checkpoint's arrays stand for."""
    model = Model.load(path, heads)
    migrate_checkpoint(checkpoint.state, checkpoint.format_version, model.blueprint)
    model.blueprint.check({name.removeprefix("weight/"): one for name, one in checkpoint.state.items()})
    unused = {"heads", "tagger_units"}  # if the treebank has no tags
    if checkpoint.settings.network.model_dump(exclude=unused) != model.blueprint.network.model_dump(exclude=unused):
        raise ValueError("its network is not that of the parser beside it")
    return model


def prepare(
    model: Model,
    settings: ParserSettings,
    oracle: Oracle,
    data: TrainingData,
    epoch: Epoch,
    start: Model | None,
    device: torch.device,
    progress: ReportProgress | None,
) -> tuple[Learner, Examples]:
    """As they are before the first step."""
    blueprint, vectors = model.blueprint, None
    if start is None:
        helpers = [head.name for head in AUXILIARY if getattr(settings.loss, head.weight)]
        blueprint = with_heads(blueprint, helpers, epoch.sentences)
    if blueprint.pretrained is not None:
        sets = [epoch.distinct, data.dev or data.gold]
        threads, tuned = torch.get_num_threads(), model.weights_in("tuned")
        vectors = CachedVectors(blueprint.pretrained, sets, str(device), threads, progress, tuned)
    examples = Examples(epoch.sentences, epoch.trees, blueprint, settings)
    word_vectors = None
    if start is None and (source := settings.network.word_vectors) is not None:
        word_vectors = read_word_table(source, blueprint.vocabulary).by_row(blueprint.vocabulary)
    learner = Learner(blueprint, settings, oracle, examples.planned_steps, device, vectors, word_vectors)
    if start is None:
        learner.standardize_vectors(epoch.distinct)
    else:
        learner.start_from(grown_model(start, blueprint).weights)
    return learner, examples
