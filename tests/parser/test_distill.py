from dataclasses import replace

import pytest

from parse_gym import ParseGymError, Treebank, load_oracle
from parse_gym.treebank import score, toy_treebank, write_sentences
from parse_gym_parser import Parser, distill_parser
from parse_gym_parser.cli.distill import distill
from parse_gym_parser.training.distill import SILVER_FILE
from parse_gym_parser.training.schedules import FixedEpochs
from tests.commands import invoke
from tests.parser.conftest import TINY


def test_a_student_with_five_trees_learns_from_the_teachers(folders, train, held_out, tmp_path):
    gold, dev, text = toy_treebank(5, 7), toy_treebank(20, 8), [one.forms for one in toy_treebank(150, 9)]
    recipe = replace(TINY["tagger"], schedule=FixedEpochs(12))
    options = {"oracle": load_oracle("static"), "recipe": recipe, "out": tmp_path / "student"}
    teacher = Parser.load(folders["tagger"])
    student, report = distill_parser(teacher, gold, dev, text=[*text, dev[0].forms, text[0]], **options)
    assert report.trees == 5 + len(set(map(tuple, text)) - {tuple(one.forms) for one in [*gold, *dev]})
    assert "_" not in Treebank.load(tmp_path / "student" / SILVER_FILE)[0].upos
    alone, _ = train(tmp_path / "alone", recipe="tagger", train=gold, dev=dev, epochs=100)
    words = [one.forms for one in held_out]
    assert score(held_out, student.parse(words)).las > score(held_out, alone.parse(words)).las + 10
    with pytest.raises(ParseGymError, match="another text"):
        distill_parser(teacher, gold, dev, text=text[1:], resume=True, **options)


def test_the_command_takes_several_texts_and_spares_the_teacher(folders, tmp_path):
    write_sentences(toy_treebank(10, 7), tmp_path / "gold")
    (tmp_path / "a").write_text("Toads jump .\n")
    (tmp_path / "b").write_text("Newts wait .\n")
    texts = "--text", tmp_path / "a", tmp_path / "b"
    invoke("parser", "distill", folders["tuned"], tmp_path / "gold", *texts, "--out", tmp_path / "out", "--minutes", 0)
    assert [one.forms[0] for one in Treebank.load(tmp_path / "out" / SILVER_FILE)] == ["Toads", "Newts"]
    (tmp_path / "a").write_text("Toads jump. The\ncrow rests.")
    invoke(
        "parser",
        "distill",
        folders["tagger"],
        tmp_path / "gold",
        *texts,
        "--raw",
        "--out",
        tmp_path / "raw",
        "--minutes",
        0,
    )
    assert list(map(len, Treebank.load(tmp_path / "raw" / SILVER_FILE))) == [3, 4, 3]
    with pytest.raises(ParseGymError, match="holds the teacher"):
        distill(
            str(folders["tuned"]), str(tmp_path / "gold"), [str(tmp_path / "a")], str(folders["tuned"]), overwrite=True
        )
