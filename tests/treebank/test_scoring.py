import json
import random
from collections import Counter

import pytest

from parse_gym.errors import FileError, ParseGymError
from parse_gym.treebank import Score, read_sentences, score
from tests.treebank.helpers import GOOD, INPUTS, conllu_of, official_scores, row

LABELS = ["nmod", "nmod:poss", "obj", "case", "punct"]
FEATS = ["_", "_", "Case=Nom|Number=Sing", "Number=Sing|Case=Nom|Own=Yes", "Own=Yes"]


def random_heads(rng, count):
    order = rng.sample(range(1, count + 1), count) if rng.random() < 0.3 else list(range(1, count + 1))
    head_of = {word: rng.choice(order[max(0, place - 2) : place] or [0]) for place, word in enumerate(order)}
    return [head_of[word] for word in range(1, count + 1)]


def cut(rng, items, longest):
    while items:
        size = rng.randint(1, longest)
        yield items[:size]
        items = items[size:]


def random_analysis(rng, text):
    """CoNLL-U for `text` with random sentences, tokens, multiword tokens, spaces and trees."""
    lines = []
    for tokens in cut(rng, list(cut(rng, text, 3)), 5):
        words = [
            rng.choices(["a", "A", "b", "ab", "a b"], k=rng.randint(2, 3)) if rng.random() < 0.3 else [] for _ in tokens
        ]
        heads, number = random_heads(rng, sum(len(parts) or 1 for parts in words)), 0
        for token, parts in zip(tokens, words, strict=True):
            token = rng.choice(["", "", " ", "\xa0"]).join(token)
            if parts:
                lines.append(row(f"{number + 1}-{number + len(parts)}", token))
            for form in parts or [token]:
                number += 1
                head, label, tags = heads[number - 1], rng.choice(LABELS), rng.choices("AAAAB_", k=3)
                more = [f"{rng.randint(0, len(heads))}:{rng.choice(LABELS)}", "1.1:obj", f"{head}:obj>nmod:poss"]
                deps = rng.choice(["_", f"{head}:{label}", f"{head}:{label}|{rng.choice(more)}"])
                cells = [number, form, *tags, rng.choice(FEATS), head, label, deps, "_\n"]
                lines.append("\t".join(map(str, cells)))
        lines.append("\n")
    return "".join(lines)


def assert_official(gold, system, save):
    ours = score(read_sentences(save(gold, "gold")), read_sentences(save(system, "system")))
    official = official_scores(gold, system)
    uas, las = official["UAS"], official["LAS"]
    assert ours.metrics == {name: (one.gold_total, one.system_total, one.correct) for name, one in official.items()}
    assert ours == Score(uas.gold_total, uas.system_total, uas.correct, las.correct), (gold, system)
    assert (ours.uas, ours.las) == (100 * uas.f1, 100 * las.f1)
    return ours


def test_other_tokenizations_score_as_officially(save):
    rng, correct = random.Random(0), Counter()
    for _ in range(400):
        text = "".join(rng.choices("ab", k=rng.randint(1, 25)))
        shared = random_analysis(rng, "abab") * rng.randint(0, 1)
        gold, system = (shared + random_analysis(rng, text) for _ in range(2))
        correct.update({name: one.correct for name, one in assert_official(gold, system, save).metrics.items()})
    assert min(correct.values()) > 100


def test_a_real_treebank_scores_as_officially(ud, save):
    rng = random.Random(0)
    gold = list(read_sentences(ud / "fr_sequoia" / "dev.conllu.gz"))[:150]
    system = [
        sentence.with_tree(
            random_heads(rng, len(sentence)) if rng.random() < 0.3 else sentence.heads,
            [rng.choice([label, label + ":x", "dep"]) for label in sentence.deprels],
        )
        for sentence in gold
    ]
    assert any(sentence.multiword_tokens for sentence in gold)
    result = assert_official(conllu_of(gold), conllu_of(system), save)
    assert 0 < result.las < result.uas < 100


@pytest.mark.parametrize(
    ("system", "file", "line", "cause"),
    [
        (GOOD + GOOD.replace("\thum", "\tham"), "system", 7, "differs"),
        (GOOD, "gold", 6, "system's sentences end"),
        ("", "gold", 2, "system's sentences end"),
        (GOOD * 3, "system", 10, "gold sentences end"),
        (GOOD + GOOD.replace("\t2\t", "\t0\t"), "system", 7, "multiple roots"),
    ],
)
def test_files_that_do_not_match_are_refused_by_line(system, file, line, cause, save, tmp_path):
    with pytest.raises(FileError, match=cause) as caught:
        score(read_sentences(save(GOOD * 2, "gold")), read_sentences(save(system, "system")))
    assert (caught.value.path, caught.value.line) == (str(tmp_path / file), line)


def test_a_difference_that_cannot_be_seen_is_named(save):
    gold, system = (read_sentences(save(row(1, form, 0), str(len(form)))) for form in ("\xe9", "e\u0301"))
    with pytest.raises(FileError, match="Unicode normalization"):
        score(gold, system)


def test_nothing_has_no_score():
    with pytest.raises(ParseGymError, match="no gold sentences"):
        score([], [])


def test_the_command(cli, save):
    gold, system = save(GOOD), GOOD.replace("nsubj", "obj")
    result = json.loads(cli("score", gold, "-", "--json", input=system).stdout)
    assert (result["uas"], result["las"], result["upos"], result["correct_labelled"]) == (100, 50, 100, 1)
    assert cli("score", gold, save(system, "system")).stdout.startswith("UAS 100.00\nLAS 50.00\nTokens 100.00\n")
    assert "cycle.conllu, line 3" in cli("score", INPUTS / "cycle.conllu", gold, ok=False).stderr
