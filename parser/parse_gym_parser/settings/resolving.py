"""From a user's files, mappings and flags to the whole settings of a run."""

from parse_gym.errors import ParseGymError, option
from parse_gym.runs.recipes import Config, differences, dotted, resolve_over_recipe
from parse_gym.runs.settings import resolve
from parse_gym_parser.settings.recipe_files import recipe_files
from parse_gym_parser.settings.sections import CHOICES, Choices, ParserSettings


def parser_settings(*configs: Config) -> ParserSettings:
    """The recipe's settings, as changed by TOML files, mappings, `KEY=VALUE` strings or objects. A later one wins."""
    settings = resolve_over_recipe(ParserSettings, Choices, recipe_of, *configs)
    if settings.start_from is not None:
        settings = _with_choices_kept(settings, recipe_of(settings))
    _check(settings)
    return settings


def recipe_of(choices: Choices) -> ParserSettings:
    """The settings that these choices give, if nothing else is set."""
    if choices.start_from is None:
        return resolve(ParserSettings, *recipe_files(choices), choices.model_dump(include=CHOICES))

    from parse_gym_parser.settings.stored import stored_settings
    from parse_gym_parser.stored import Model

    old = stored_settings(Model.load(choices.start_from)).model_copy(update={"start_from": choices.start_from})
    files = recipe_files(old.model_copy(update={"parser_only": not old.network.segmenter}))
    settings = resolve(ParserSettings, *files, old.model_dump(include={*CHOICES, "system"}))
    heads = list(dict.fromkeys([*old.network.heads, *settings.network.heads]))  # a later release may have more
    return settings.model_copy(update={"network": old.network.model_copy(update={"heads": heads})})


def _with_choices_kept(settings: ParserSettings, old: ParserSettings) -> ParserSettings:
    """A parser that goes on training is what it was. A choice that merely restates the default does no harm."""
    refusal = "a parser that goes on training keeps its network, so {} has no use"
    for name, default in Choices():
        if (value := getattr(settings, name)) not in (default, getattr(old, name)):
            raise ParseGymError(refusal.format(option(name, value)))
    if changes := differences(*(one.network.model_dump(exclude={"heads"}) for one in (settings, old))):
        raise ParseGymError(refusal.format(f"network.{min(dotted(changes))}"))
    return settings.model_copy(update=old.model_dump(include=CHOICES))


def _check(settings: ParserSettings) -> None:
    """Refuse settings that are sound one by one, but not together."""
    if settings.recipe == "paper" and settings.size != "base":
        raise ParseGymError(f"{option('size', settings.size)} needs the tuned recipe: the paper's parser has one size")
    if settings.recipe == "paper" and settings.incremental:
        raise ParseGymError(f"{option('incremental')} needs the tuned recipe: the paper's parser reads whole sentences")
    if settings.encoder is not None and (settings.incremental or settings.recipe == "paper"):
        raise ParseGymError(f"{option('encoder', settings.encoder)} needs the tuned recipe, and reads whole sentences")
    if settings.network.word_vectors is not None and settings.network.inputs == "characters":
        raise ParseGymError("network.word_vectors needs the tuned recipe, whose forms are read in lower case")
    training = settings.training
    if not (training.epochs or training.small_treebank_epochs or training.early_stopping):
        raise ParseGymError("training would never end: set training.epochs")
