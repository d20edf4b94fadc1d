"""The settings of a run, with their types and meanings. The files in `recipes/` change these defaults."""

import math
import os
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from parse_gym.runs.settings import Section
from parse_gym_parser.model.network import Network
from parse_gym_parser.text.settings import SegmenterSettings

SMALL_TREEBANK_WORDS = 20_000
BATCH_WORDS = 300  # for a small treebank
GOLD_TO_SILVER, MOST_GOLD_REPEATS = 2 / 3, 3  # gold words for each silver word of an epoch, and the most times each

Share = Annotated[float, Field(ge=0, le=1)]
ShareBelowOne = Annotated[float, Field(ge=0, lt=1)]
NameOrPath = Annotated[str, BeforeValidator(lambda one: os.fspath(one) if isinstance(one, os.PathLike) else one)]


class EarlyStopping(Section):
    max_steps: PositiveInt = 50_000
    """The run ends here at the latest."""
    check_steps: tuple[PositiveInt, PositiveInt] = (50, 2_000)
    """The dev set is scored once an epoch, but with no fewer and no more steps in between than these."""
    patience: PositiveInt = 5
    """The run ends after this many checks without a better score."""
    decay: Share = 0.97
    """The learning rate is multiplied by this from one check to the next."""


class Training(Section):
    epochs: PositiveInt | PositiveFloat | None = None
    """Passes over the training set. With "none", they follow from small_treebank_epochs."""
    small_treebank_epochs: PositiveInt | None = 50
    """Unless epochs is set: the passes over up to 20,000 words. A larger treebank gets more steps, but fewer passes."""
    learning_rate: PositiveFloat = 7e-3
    """AdamW's highest rate. It rises quickly to this, and falls in the second half of the run."""
    batch_words: PositiveInt | None = None
    """Words in a batch. With "none", 300 for a small treebank, and more for a larger one."""
    batch_sentences: PositiveInt | None = None
    """Sentences in a batch. If this is set, batch_words is not used."""
    weight_decay: NonNegativeFloat = 0.25
    """AdamW's, in a run of up to 2,500 steps. In a longer one the weights decay as much in all."""
    adam_beta2: ShareBelowOne = 0.95
    """How slowly Adam forgets the size of earlier gradients."""
    gradient_norm: PositiveFloat | None = 1.0
    """Longer gradients are clipped to this."""
    averaging: Share = 0.1
    """The saved weights are the average of about this share of the steps so far."""
    all_trees: bool = True
    """Keep the trees that the system cannot derive."""
    gold_repeats: PositiveInt | None = None
    """How often each gold tree comes in an epoch. With "none", once, or up to three times beside silver trees."""
    early_stopping: EarlyStopping | None = None
    """The paper's schedule: the rate decays from the start, and the run ends when the dev score stops rising."""

    def for_data(self, gold_words: int, silver_words: int = 0) -> Self:
        """With a number for each setting that was left to the size of the training set."""
        wanted_repeats = round(GOLD_TO_SILVER * silver_words / max(gold_words, 1))
        repeats = self.gold_repeats or min(max(wanted_repeats, 1), MOST_GOLD_REPEATS)
        size = max(1.0, (repeats * gold_words + silver_words) / SMALL_TREEBANK_WORDS)
        epochs = self.epochs or self.small_treebank_epochs
        if self.epochs is None and epochs is not None and size > 1:
            epochs *= size**-0.4
        batch_words = self.batch_words or round(BATCH_WORDS * size**0.3)
        return self.model_copy(update={"epochs": epochs, "batch_words": batch_words, "gold_repeats": repeats})

    def steps_per_epoch(self, sentences: int, words: int) -> int:
        if self.batch_sentences:
            return math.ceil(sentences / self.batch_sentences)
        return min(sentences, math.ceil(words / (self.batch_words or BATCH_WORDS)))

    def planned_steps(self, steps_per_epoch: int) -> int:
        limits = [self.early_stopping.max_steps] if self.early_stopping else []
        if epochs := self.epochs or self.small_treebank_epochs:
            limits.append(math.ceil(steps_per_epoch * epochs))
        return min(limits)


class Loss(Section):
    actions: Literal["softmax-margin", "multi-margin"] = "softmax-margin"
    """The loss of the parser's moves. The weights below are relative to it."""
    label_smoothing: ShareBelowOne = 0.0
    """For labels and tags."""
    label_weight: NonNegativeFloat = 2.0
    """Of the arcs' labels."""
    tagger_weight: NonNegativeFloat = 0.5
    """Of tags and lemmas, and of heads of your own."""
    hidden_tag_weight: NonNegativeFloat = 0.5
    """Of guessing the tags that dropout has hidden."""
    head_picker_weight: NonNegativeFloat = 0.5
    """Of picking each word's head from the whole sentence."""


class Teaching(Section):
    uses_advice: bool = True
    """Learn from the oracle's advice. Otherwise any move but its best is a mistake, as in the paper."""
    exploration: Share = 0.3
    """How often the parser's mistake is followed, if the oracle is dynamic."""
    exploration_start: NonNegativeFloat = 2.0
    """The epochs before the first mistake is followed."""
    temperature: NonNegativeFloat = 0.0
    """Above 0, the parser's move is drawn from the softmax of its scores over this (Ballesteros et al. 2016), so that
    it makes mistakes even on sentences that it has learned by heart."""
    guesses_heads: bool = True
    """The head picker fills in the unknown heads of a partial tree before the oracle sees it."""


class Dropout(Section):
    encoder: ShareBelowOne = 0.3
    """Of the inputs and outputs of the LSTM's layers."""
    variational: bool = True
    """A sentence's words share one mask in the encoder (Gal and Ghahramani 2016)."""
    hidden: ShareBelowOne = 0.2
    """Of the hidden layers on top of the encoder."""
    spared_by_silver: Share = 0.4
    """Silver trees guard against overfitting too, so the two rates above fall by this times their share of words."""
    vectors: ShareBelowOne = 0.1
    """Of the dimensions of a pretrained encoder's vectors."""
    channel: Share = 0.1
    """This share of words loses its pretrained vector, and half of it each of its tags."""
    spelling_factor: NonNegativeFloat = 2.0
    """This many times that share lose their form and affixes, in a sentence that is shown with tags."""
    untagged: Share = 0.15
    """The share of sentences that are shown without UPOS and FEATS."""
    word: Share = 0.0
    """The share of words in those sentences that lose their form and affixes."""
    rare_forms: NonNegativeFloat = 1.0
    """A form that was seen n times is hidden with probability rare_forms / (rare_forms + n)."""
    rare_affixes: NonNegativeFloat = 0.0
    """The same for a form's affixes and stems. One draw serves them all, so the rarest go first."""

    def for_data(self, gold_words: int, silver_words: int) -> Self:
        kept = 1 - self.spared_by_silver * silver_words / (gold_words + silver_words)
        return self.model_copy(update={"encoder": kept * self.encoder, "hidden": kept * self.hidden})


class Continuing(Section):
    old_weight_share: Share = 0.5
    """All layers but the outputs are drawn back to their old weights by this share, so that less is forgotten."""
    new_output_rate: PositiveFloat = 10.0
    """New labels, tags and lemma edits start from zero, so they learn this many times as fast."""


class Choices(Section):
    """The settings that choose the recipe files, and so the defaults of all others."""

    recipe: Literal["tuned", "paper"] = "tuned"
    """The best method that we know, or the paper's to the letter."""
    size: Literal["base", "small"] = "base"
    """The more accurate network, or the faster one."""
    incremental: bool = False
    """Read from left to right, with one word of look-ahead."""
    parser_only: bool = False
    """Learn no tagger and no segmenter. The paper recipe and incremental parsers have none either."""
    encoder: NameOrPath | None = None
    """A pretrained Hugging Face encoder's name or folder. Its vectors join the words' embeddings."""
    start_from: NameOrPath | None = None
    """A parser that is to go on learning: its folder, english, multilingual, or hf://OWNER/NAME."""


CHOICES = set(Choices.model_fields)


class ParserSettings(Choices):
    """All that decides which parser a training set gives. `parser_settings` makes one."""

    system: NameOrPath | dict[str, Any] = "swap"
    """The transition system: a name, a TOML file, or a table of moves."""
    oracle: NameOrPath = "learned"
    """The teacher: learned, exact, static or an oracle file."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """The same seed repeats a CPU run exactly."""
    threads: Annotated[int, Field(ge=0)] = 1
    """CPU threads, or 0 for all cores. Their number changes how sums are rounded."""
    starter: bool = False
    """The parser is a start for other treebanks. One that goes on from it drops the tags, labels, lemmas and multiword
    tokens that do not suit its own treebank."""
    network: Network = Network()
    """The parts of the network, and their sizes."""
    training: Training = Training()
    """The length of the run, its batches and its optimizer."""
    loss: Loss = Loss()
    """What is minimized."""
    teaching: Teaching = Teaching()
    """How the oracle's answers are used."""
    dropout: Dropout = Dropout()
    """What is hidden from the network in training."""
    segmenter: SegmenterSettings = SegmenterSettings()
    """How the splitting of raw text is learned."""
    continuing: Continuing = Continuing()
    """Used only with start_from."""
