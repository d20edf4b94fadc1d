import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from parse_gym import Oracle, ParseGymError, Sentence, Treebank, load_oracle
from parse_gym.treebank import toy_treebank
from parse_gym_parser import Parser, train_parser
from parse_gym_parser.model.stored import PARSER_FILE, Blueprint, Model
from parse_gym_parser.model.vocabulary import Vocabulary
from parse_gym_parser.training import recipes
from parse_gym_parser.training.network import Network
from tests.treebank.helpers import conllu_of, official_scores


def same_weights(first, second):
    one, other = Model.load(first).weights, Model.load(second).weights
    return all(np.array_equal(one[name], other[name]) for name in one)


def stop_at(share):
    def progress(done, status):
        if done >= share:
            raise KeyboardInterrupt

    return progress


class Spy(Oracle):
    """Notes whether it was ever asked about a state after a mistake."""

    def __init__(self, name, system):
        self.inner, self.saw_mistakes = load_oracle(name, system), False
        self.system, self.dynamic = self.inner.system, self.inner.dynamic

    def batch_costs(self, states):
        self.saw_mistakes |= states.arcs_lost.any()
        return self.inner.margins(states)


def test_the_paper_recipe_has_the_sizes_of_appendix_b():
    vocabulary = Vocabulary.collect(True, toy_treebank(20))
    network = Network(Blueprint(load_oracle("static").system, recipes.PAPER.architecture, vocabulary))
    assert [(bank.kernel_size[0], bank.out_channels) for bank in network.filters] == [(w, 32) for w in (3, 5, 7, 9)]
    assert [network.embeddings[name].shape[1] for name in ("form", "upos", "feats")] == [128, 32, 32]
    assert [(lstm.input_size, lstm.hidden_size) for lstm in network.lstms.values()] == [(320, 128)] * 2
    assert (network.slots.weight.shape, network.deep.weight.shape) == ((4 * 256, 256), (256, 256))
    assert network.labels.in_features == 256 + 4
    assert (recipes.PAPER.batch_sentences, recipes.PAPER.planned_steps(1, 1)) == (10, 50_000)


def test_the_paper_recipe_checks_about_once_an_epoch_and_slows_down_with_each_check():
    assert [recipes.PAPER.steps_between_checks(1, epoch) for epoch in (3, 91, 7_000)] == [50, 91, 2_000]
    assert [recipes.PAPER.rate(0.5, checks) for checks in (0, 2)] == pytest.approx([0.004, 0.0037636])


@pytest.mark.parametrize("recipe", ["tuned", "paper"])
def test_a_stopped_run_resumes_to_the_very_same_parser(train, tmp_path, recipe):
    options = {"recipe": recipe, "oracle": "learned", "epochs": 4}
    _, whole = train(tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "stopped", progress=stop_at(0.6), **options)
    assert Parser.load(tmp_path / "stopped").parse([["a"]])[0].heads == [0]
    with pytest.raises(ParseGymError, match="stopped training run"):
        train(tmp_path / "stopped", **options)
    with pytest.raises(ParseGymError, match="differ from its run: seed, dev sentences"):
        train(tmp_path / "stopped", resume=True, seed=1, dev=toy_treebank(5), **options)
    shares = []
    options["epochs"] = 7  # as if a later release had changed the schedule
    _, resumed = train(tmp_path / "stopped", resume=True, progress=lambda done, _: shares.append(done), **options)
    assert shares[0] > 0.4
    assert (resumed.steps, resumed.dev_las) == (whole.steps, whole.dev_las)
    assert same_weights(tmp_path / "whole", tmp_path / "stopped")
    assert [path.name for path in (tmp_path / "stopped").iterdir()] == [PARSER_FILE]


def test_a_checkpoint_of_format_1_resumes_with_the_recipe_that_it_began_with(tmp_path):
    """Never regenerate it: users have files like it."""
    folder = shutil.copytree(Path(__file__).parent / "stored" / "checkpoint-v1", tmp_path / "run")
    shares = []
    options = {"oracle": load_oracle("static"), "resume": True, "progress": lambda done, _: shares.append(done)}
    train_parser(folder / "train.conllu", out=folder, **options)
    assert shares[0] > 0.4
    assert Model.load(folder).blueprint.architecture.lstm == 4


def test_a_finished_parser_is_replaced_only_when_asked(train, tmp_path):
    generator = torch.get_rng_state()
    parser, report = train(tmp_path / "first")
    assert torch.equal(generator, torch.get_rng_state())
    parser.save(tmp_path / "copy")
    with pytest.raises(ParseGymError, match="finished parser"):
        train(tmp_path / "first", seed=1)
    assert train(tmp_path / "first", resume=True)[1] == report
    assert same_weights(tmp_path / "first", tmp_path / "copy")
    train(tmp_path / "first", seed=1, overwrite=True)
    assert not same_weights(tmp_path / "first", tmp_path / "copy")


def test_logged_scores_are_the_official_scorers_for_the_saved_model(train, held_out, tmp_path):
    _, report = train(tmp_path / "model", dev=held_out, tensorboard=tmp_path / "curves")
    official = official_scores(conllu_of(held_out), conllu_of(Parser.load(tmp_path / "model").parse(held_out)))
    assert (report.dev_uas, report.dev_las) == pytest.approx((100 * official["UAS"].f1, 100 * official["LAS"].f1))
    best = max(EventAccumulator(str(tmp_path / "curves")).Reload().Scalars("dev/las"), key=lambda event: event.value)
    assert (best.step, best.value) == pytest.approx((report.best_step, report.dev_las))


def test_a_spent_budget_still_leaves_a_parser(train, tmp_path):
    _, report = train(tmp_path, dev=None, minutes=0)
    assert (report.steps, report.trees, report.trees_held_out) == (1, 72, 8)
    assert Parser.load(tmp_path).parse([["a"]])[0].deprels == ["root"]


def test_underivable_trees_are_skipped_lifted_or_kept(train, tmp_path):
    crossing = int((~load_oracle("static", "standard").derives(toy_treebank(80, 0))).sum())
    assert crossing > 0
    dynamic = Spy("static", "standard")
    dynamic.dynamic = True
    for options, counts in [
        ({"recipe": "paper"}, (80 - crossing, crossing, 0)),
        ({"recipe": "paper", "all_trees": True, "oracle": dynamic}, (80, 0, 0)),
        ({"recipe": "tuned"}, (80, 0, crossing)),
    ]:
        _, report = train(tmp_path, system="standard", minutes=0, overwrite=True, **options)
        assert (report.trees, report.trees_skipped, report.trees_lifted) == counts


@pytest.mark.parametrize(("name", "system"), [("static", "swap"), ("static", "hybrid"), ("learned", "swap")])
def test_only_a_dynamic_oracle_is_led_into_mistakes(train, tmp_path, name, system):
    oracle = Spy(name, system)
    train(tmp_path, oracle=oracle, epochs=4)
    assert oracle.saw_mistakes == (name == "learned")


@pytest.mark.parametrize("recipe", ["tuned", "paper"])
def test_one_sentence_of_one_word_is_enough_to_train_on(train, tmp_path, recipe):
    single = Treebank([Sentence.from_words(["Drizzle"]).with_tree([0], ["ROOT"])])
    parser, _ = train(tmp_path, train=single, dev=None, recipe=recipe)
    assert sorted(parser.parse([["Kettles", "hum"]])[0].deprels) == ["dep", "root"]


def test_label_subtypes_are_kept(train, held_out, tmp_path):
    def with_subtypes(sentence):
        return sentence.with_tree(sentence.heads, [label + ":sub" for label in sentence.deprels])

    parser, _ = train(tmp_path, train=Treebank(map(with_subtypes, held_out)), minutes=0)
    labels = {label for one in parser.parse(held_out) for label in one.deprels}
    assert {label.rpartition(":")[2] for label in labels} == {"sub", "root"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "paper", "size": "small"}, "paper is base"),
        ({"device": "abacus"}, "the device 'abacus' cannot be used"),
        ({"minutes": float("nan")}, "minutes is nan"),
        ({"threads": -1}, "threads is -1"),
        ({"seed": -1}, "seed is -1"),
    ],
)
def test_wrong_options_are_explained_before_anything_is_written(train, tmp_path, options, message):
    with pytest.raises(ParseGymError, match=message):
        train(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
