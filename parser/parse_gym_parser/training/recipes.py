"""Which parser is trained, and how."""

from dataclasses import dataclass, replace
from typing import Any

from parse_gym.errors import ParseGymError, option
from parse_gym.files import StrPath
from parse_gym_parser.model import parts
from parse_gym_parser.model.parts import Architecture, Inputs, Layers, Part
from parse_gym_parser.training.schedules import SCHEDULES, SMALL_TREEBANK_WORDS, EarlyStopping, FixedEpochs

GOLD_TO_SILVER, MOST_GOLD_REPEATS = 2 / 3, 3  # gold words for each silver word of an epoch, and the most times each
DROPOUT_SPARED = 0.4  # as a share, if all words were silver


@dataclass(frozen=True)
class Recipe:
    """The settings of a training run.

    Attributes:
        batch_sentences: Sentences in a batch, or None to fill batches by `batch_words`.
        all_trees: Whether the trees that the system cannot derive are always kept.
        loss: Of the actions. The weights of the labels, of the tagger, of guessing hidden tags and of picking
            heads are against it.
        gradient_norm: Longer gradients are clipped to this, if it is given.
        variational_dropout: Whether a sentence's words share a mask in the encoder (Gal and Ghahramani 2016).
        averaging: The saved weights average about this share of the steps so far.
        rare_forms: A form seen n times is hidden with probability `rare_forms / (rare_forms + n)`.
        rare_affixes: The same for a form's other keys. One draw serves them all, so the rarest go first.
        untagged: The share of sentences that are shown without UPOS and FEATS.
        exploration: How often a mistake is followed, once `exploration_start` epochs are over.
        temperature: Above 0, the parser's move is drawn from the softmax of its scores over this (Ballesteros et al.
            2016), so that it makes mistakes even on sentences that it has learned by heart.
        uses_advice: Whether the teacher is `oracle.advice`, or else `oracle.margins` as in the paper.
        channel_dropout: This share of words loses its pretrained vector, and half of it each of its tags.
        spelling_factor: This many times that share lose their form and affixes, in a sentence with tags.
        word_dropout: The share of words that lose their form and affixes in a sentence that is shown without tags.
        vector_dropout: Of the dimensions of pretrained vectors.
        fine_tuning_share: The learning rate of a pretrained encoder, as a share of the others'.
        loyalty: When a parser goes on training, all layers but its outputs keep this share of their old weights.
        new_output_pace: Its new labels, tags and scripts start from zero, so they learn this many times as fast.
        guesses_heads: Whether the head picker fills in the unknown heads of a partial tree before the oracle sees it.
        gold_repeats: How often each gold tree comes in an epoch. A silver tree, which a model made, comes once.
        labels_as_in_format_1: For a run that the first release began.
    """

    architecture: Architecture
    schedule: FixedEpochs | EarlyStopping
    batch_sentences: int | None = None
    batch_words: int = 300
    all_trees: bool = True
    loss: str = "softmax-margin"
    label_weight: float = 2.0
    tag_weight: float = 0.5
    head_weight: float = 0.5
    adam_beta2: float = 0.95
    gradient_norm: float | None = 1.0
    variational_dropout: bool = True
    learning_rate: float = 7e-3
    weight_decay: float = 0.25
    averaging: float = 0.1
    dropout: float = 0.3
    hidden_dropout: float = 0.2
    channel_dropout: float = 0.1
    spelling_factor: float = 2.0
    rare_forms: float = 1.0
    rare_affixes: float = 0.0
    untagged: float = 0.15
    exploration: float = 0.3
    exploration_start: float = 2.0
    temperature: float = 0.0
    uses_advice: bool = True
    tagger_weight: float = 0.5
    label_smoothing: float = 0.0
    word_dropout: float = 0.0
    vector_dropout: float = 0.1
    fine_tuning_share: float = 0.01
    loyalty: float = 0.0
    new_output_pace: float = 1.0
    guesses_heads: bool = True
    gold_repeats: int = 1
    labels_as_in_format_1: bool = False

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Recipe":
        schedule = SCHEDULES[values["schedule"]["name"]](**values["schedule"])
        return replace(cls(**values), architecture=Architecture.from_dict(values["architecture"]), schedule=schedule)

    def words_per_batch(self, words: int) -> int:
        return round(self.batch_words * max(1.0, words / SMALL_TREEBANK_WORDS) ** 0.3)


PAPER = Recipe(
    Architecture(
        Inputs(parts.CHARACTERS, form=128, upos=32, feats=32),
        Layers(parts.BILSTM, units=128, layers=1),
        Layers(parts.SLOTS, units=256, layers=2),
        Part(parts.FROM_STATE),
    ),
    EarlyStopping(),
    batch_sentences=10,
    all_trees=False,
    loss="multi-margin",
    label_weight=1.0,
    tag_weight=0.0,
    head_weight=0.0,
    adam_beta2=0.999,
    gradient_norm=None,
    variational_dropout=False,
    learning_rate=4e-3,
    weight_decay=0.0,
    averaging=0.2,
    hidden_dropout=0.0,
    channel_dropout=0.0,
    rare_forms=0.25,
    untagged=0.0,
    exploration=0.9,
    uses_advice=False,
)


def _tuned(units: int) -> Architecture:
    return Architecture(
        Inputs(parts.AFFIXES, form=64, upos=32, feats=64),
        Layers(parts.BILSTM, units, layers=2),
        Layers(parts.SLOTS_AND_FACTS, units, layers=1),
        Part(parts.FROM_ARC),
        Part(parts.LOGISTIC_WITH_ARCS),
        Part(parts.DOT_PRODUCT),
    )


# These two only parse. The functions below derive the other tuned recipes from them.
BASE = Recipe(_tuned(128), FixedEpochs())
SMALL = replace(BASE, architecture=_tuned(64), dropout=0.2, hidden_dropout=0.1, learning_rate=1e-2)
RECIPES = {("paper", "base"): PAPER, ("tuned", "base"): BASE, ("tuned", "small"): SMALL}


def _incremental(recipe: Recipe) -> Recipe:
    shape = replace(recipe.architecture, encoder=replace(recipe.architecture.encoder, name=parts.LSTM))
    shape = replace(shape, confidence=Part(parts.LOGISTIC), head_picker=None)
    return replace(recipe, architecture=shape, schedule=FixedEpochs(30), exploration=0.9, temperature=2.0)


def with_tagger(recipe: Recipe) -> Recipe:
    """And a segmenter. Half the sentences are shown without tags, so the network needs a better view of spelling."""
    units = recipe.architecture.encoder.units
    inputs = replace(recipe.architecture.inputs, name=parts.AFFIXES_AND_STEMS, form=units)
    tagger, segmenter = Layers(parts.TAGS_AND_SCRIPTS, units, layers=1), Part(parts.HASHED_GAPS)
    shape = replace(recipe.architecture, inputs=inputs, tagger=tagger, segmenter=segmenter)
    recipe = replace(_for_tagging(recipe), rare_affixes=5.0, word_dropout=0.05)
    return replace(recipe, architecture=shape, schedule=FixedEpochs(56))


def _for_tagging(recipe: Recipe) -> Recipe:
    """Where it has tags, the network often loses the spelling, or else it would learn to ignore them."""
    return replace(recipe, untagged=0.5, spelling_factor=4.5, label_smoothing=0.1, word_dropout=0.1)


def continuing(shape: Architecture) -> Recipe:
    """For a trained parser: a short and gentle run. The layer that guessed hidden tags is not in its file."""
    recipe = BASE if shape.encoder.units >= BASE.architecture.encoder.units else SMALL
    recipe = replace(_for_tagging(recipe) if shape.tagger else recipe, architecture=shape, schedule=FixedEpochs(20))
    recipe = replace(recipe, tag_weight=0.0, head_weight=recipe.head_weight * (shape.head_picker is not None))
    recipe = replace(recipe, learning_rate=2e-3, weight_decay=0.0, exploration_start=0.0)
    return replace(recipe, loyalty=0.5, new_output_pace=10.0)


def with_silver(recipe: Recipe, gold_words: int, silver_words: int) -> Recipe:
    """Silver trees must not drown the gold ones, and they guard against overfitting as dropout does."""
    repeats = min(MOST_GOLD_REPEATS, max(1, round(GOLD_TO_SILVER * silver_words / gold_words)))
    kept = 1 - DROPOUT_SPARED * silver_words / (gold_words + silver_words)
    dropout, hidden_dropout = kept * recipe.dropout, kept * recipe.hidden_dropout
    return replace(recipe, gold_repeats=repeats, dropout=dropout, hidden_dropout=hidden_dropout)


def with_encoder(recipe: Recipe, encoder: str, fine_tune: bool) -> Recipe:
    from parse_gym_parser.encoders.pretrained import describe_encoder

    part = describe_encoder(encoder, 2 * recipe.architecture.encoder.units, fine_tune)
    return replace(recipe, architecture=replace(recipe.architecture, pretrained=part))


def find_recipe(
    recipe: str | Recipe,
    size: str,
    incremental: bool = False,
    parser_only: bool = False,
    encoder: StrPath | None = None,
    fine_tune: bool = False,
) -> Recipe:
    if fine_tune and encoder is None:
        raise ParseGymError(f"{option('fine_tune')} needs {option('encoder', 'NAME')}")
    if isinstance(recipe, Recipe):
        if size != "base" or incremental:
            raise ParseGymError("a Recipe has its own sizes and encoder, so size and incremental cannot go with it")
        return recipe if encoder is None else with_encoder(recipe, str(encoder), fine_tune)
    if (recipe, size) not in RECIPES:
        raise ParseGymError(
            f"no parser has the recipe '{recipe}' and the size '{size}': tuned is base or small, and paper is base"
        )
    if incremental and recipe != "tuned":
        raise ParseGymError(f"{option('incremental')} needs the tuned recipe: the paper's parser reads whole sentences")
    if encoder is not None and (incremental or recipe != "tuned"):
        raise ParseGymError(f"{option('encoder', encoder)} needs the tuned recipe, and reads whole sentences")
    found = RECIPES[recipe, size]
    if incremental or recipe == "paper":
        return _incremental(found) if incremental else found
    found = found if parser_only else with_tagger(found)
    if encoder is None:
        return found
    return with_encoder(replace(found, schedule=FixedEpochs(34), learning_rate=4e-3), str(encoder), fine_tune)
