"""The editor, through its server and in a real browser. What counts is what the file holds afterwards."""

import io
import random
import time

import pytest

from parse_gym.treebank import read_sentences, toy_treebank
from parse_gym_parser import Parser
from tests.browser import browser_tab
from tests.pictures.samples import HEBREW
from tests.serve.servers import MODEL, TEXT, serving

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def draft():
    return [one.to_conllu() for one in Parser.load(MODEL).parse_text(TEXT)]


@pytest.fixture(scope="module")
def server(tmp_path_factory, draft):
    path = tmp_path_factory.mktemp("editor") / "draft.conllu"
    path.write_text("".join(draft))
    with serving(path.parent, MODEL, "--edit", path) as client:
        yield Editor(client, path)


@pytest.fixture
def editor(server, draft):
    server.path.write_text("".join(draft))
    return server


class Editor:
    def __init__(self, client, path):
        self.client, self.path = client, path

    def view(self, index):
        return self.client.get("/editor/sentence", params={"index": index}).json()

    def post(self, change, status=200):
        response = self.client.post("/editor/edit", json=change)
        assert status in (None, response.status_code), response.text
        return response.json() if response.is_success else response.text

    def edit(self, index, action, status=200, view=None, **fields):
        versions = (view or self.view(index))["versions"][: 2 if action == "join sentence" else 1]
        return self.post({"index": index, "versions": versions, "action": action, **fields}, status)

    def stored(self):
        return list(read_sentences(self.path, gold=True))


def pins(sentence):
    return {word.id: word.misc.partition("Pinned=")[2].partition("|")[0] for word in sentence if "Pinned=" in word.misc}


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_an_edit_is_stored_at_once_touches_one_sentence_and_is_undone(editor, draft, mark, line_end):
    first, *rest = (block.replace("\n", line_end).encode() for block in [mark + draft[0], draft[1] + " \n", draft[2]])
    others = b"# alone\n\n" + b"".join(rest).rstrip()
    editor.path.write_bytes(first + others)
    answer = editor.edit(0, "set", word=7, column="heads", text="5")
    edited, sentence = editor.path.read_bytes(), editor.stored()[0]
    assert (sentence.heads[7], pins(sentence)) == (5, {8: "HEAD"})
    assert edited.startswith(f"{mark}# newdoc id = text{line_end}".encode())
    assert edited.endswith(2 * line_end.encode() + others)
    redo = editor.post(answer["undo"])["undo"]
    assert editor.path.read_bytes() == first + others
    editor.post(redo)
    assert editor.path.read_bytes() == edited


def test_any_edits_leave_trees_that_spell_the_text_and_the_newest_correction_wins(editor):
    rng, undos, original = random.Random(0), [], editor.path.read_bytes()
    actions = ["set"] * 6 + ["pin", "done", "split token", "join token", "split sentence", "join sentence"]
    for _ in range(150):
        view = editor.view(index := rng.randrange(len(editor.stored())))
        word, action = rng.randrange(len(view["words"])), rng.choice(actions)
        head, token = rng.randrange(len(view["words"]) + 1), view["words"][word]["token"]
        text = str(head) if action == "set" else rng.choice([f"{token[:1]} {token[1:]}", "a + b"])
        answer = editor.edit(index, action, None, view, word=word, text=text)
        if isinstance(answer, str):
            assert "Internal" not in answer
            assert action != "set" or head == word + 1, answer
            continue
        undos.append(answer["undo"])
        sentences = editor.stored()
        assert "".join(one.original_text for one in sentences) == TEXT
        assert answer["done"] == sum("# status = done" in one.comments for one in sentences)
        assert len({one.sent_id for one in sentences}) == len(sentences)
        assert action != "set" or sentences[index].heads[word] == head
        for one in sentences:
            assert [head == 0 for head in one.heads] == [label == "root" for label in one.deprels]
            assert f"# text = {' '.join(one.original_text.split())}" in one.comments
    for undo in reversed(undos):
        editor.post(undo)
    assert editor.path.read_bytes() == original


def test_tokens_and_sentences_are_split_and_joined_around_the_pins(editor):
    editor.edit(0, "set", word=7, column="deprels", text="mine")
    editor.edit(0, "split token", word=1, text="ot ter")
    sentence = editor.stored()[0]
    assert (sentence.forms[1:3], sentence.offsets[1:3]) == (["ot", "ter"], [(4, 6), (6, 9)])
    assert (sentence.heads[8], sentence.deprels[8], "_" in sentence.upos) == (4, "mine", False)
    editor.edit(0, "join token", word=1)
    editor.edit(0, "join token", word=5)
    assert editor.stored()[0].forms == ["The", "otter", "lifted", "a", "kettle", "inna", "garden", "."]
    editor.edit(0, "split token", word=5, text="in + a")
    assert editor.stored()[0].multiword_tokens == [(6, 7, "inna")]
    editor.edit(0, "split sentence", word=6)
    assert [(one.sent_id, len(one), pins(one)) for one in editor.stored()[:2]] == [
        ("text-1", 5, {}),
        ("text-1-2", 4, {}),
    ]


def test_a_second_tab_or_another_program_loses_nothing(editor, draft):
    first_tab = editor.view(1)
    editor.path.write_text(draft[2].replace("text-3", "new") + "".join(draft))
    assert editor.edit(1, "set", view=first_tab, column="lemmas", text="raven")["index"] == 2
    assert "changed elsewhere" in editor.edit(2, "set", 409, view=first_tab, column="lemmas", text="rook")
    assert [one.lemmas[0] for one in editor.stored()] == ["her", "the", "raven", "her"]
    editor.path.write_text(editor.path.read_text().replace("\tnsubj\t", "\ttheirs\t"))
    editor.edit(2, "set", word=2, column="upos", text="SYM")
    assert (editor.stored()[2].deprels[0], pins(editor.stored()[2])) == ("theirs", {1: "LEMMA,HEAD,DEPREL", 3: "UPOS"})


def test_a_bad_sentence_is_named_and_kept_and_bare_words_are_drafted(editor):
    bad, bare = "1\tbroken\n\n", next(read_sentences(io.StringIO("1\tCrows" + "\t_" * 8))).to_conllu()
    editor.path.write_text(bare + bad)
    assert "draft.conllu, line 3" in editor.view(1)["fault"]
    assert "line 3" in editor.edit(1, "done", 400)
    assert "Case=Nom" in editor.edit(0, "set", 400, column="feats", text="plural")
    editor.edit(0, "done")
    assert editor.path.read_text().startswith("# status = done\n1\tCrows\tcrow\t")
    assert editor.path.read_text().endswith("\n\n" + bad)


def test_a_file_that_cannot_be_edited_is_refused(editor, cli, tmp_path):
    assert "another server" in cli("serve", MODEL, "--port", 0, "--edit", editor.path, ok=False).stderr
    (wide := tmp_path / "wide.conllu").write_text(editor.path.read_text(), encoding="utf-16")
    assert "UTF-8" in cli("serve", MODEL, "--port", 0, "--edit", wide, ok=False).stderr


def test_the_page_edits_by_keyboard_and_mouse(editor):
    faults = []
    with browser_tab() as tab:

        def press(*keys):
            for key in keys:
                tab.keyboard.press(key)
            tab.wait_for_selector("body[aria-busy=false]")
            return editor.stored()

        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda request: request.url.startswith(str(editor.client.base_url)) or faults.append(request))
        tab.goto(str(editor.client.base_url))
        tab.wait_for_selector("#rows tr")
        sentence = press("End", "ArrowLeft", "h", *"ket", "Enter", "l", *"nmod", "Enter", "t", *"PROPN", "Enter")[0]
        assert (sentence.heads[7], sentence.deprels[7], sentence.upos[7]) == (5, "nmod", "PROPN")
        assert tab.locator("#tree .pinned").get_attribute("data-name") == "above-8"
        assert press("z", "Control+z", "y")[0].upos[7] == "NOUN"

        tab.drag_and_drop("[data-name=word-2]", "[data-name=word-0]")
        assert press()[0].heads[1] == 0
        assert "moved" in tab.locator("[data-name=above-3]").get_attribute("class")
        tab.click("#rows tr:nth-child(1) [data-column=lemmas]")
        tab.fill("#answer", "<b>x</b>")
        assert press("Enter")[0].lemmas[0] == tab.inner_text("#rows [data-column=lemmas]") == "<b>x</b>"

        assert "# status = done" in press("d")[0].comments
        assert (tab.inner_text("#text"), tab.inner_text("#count")) == ("Crows wait.", "1 of 3 done")
        assert len(press("J")) == 2

        editor.path.write_text(HEBREW.to_conllu())
        tab.reload()
        first, second = (tab.locator(f"[data-name=word-{id_}]").bounding_box()["x"] for id_ in (1, 2))
        press("ArrowLeft")
        assert (first > second, tab.get_attribute("#text", "dir")) == (True, "rtl")
        assert tab.inner_text("#rows .chosen td") == "2"
    assert not faults


def test_learning_drafts_the_rest_anew_and_spares_what_people_made(editor):
    """Last, since the server has another parser afterwards."""
    parser = Parser.load(MODEL)
    drafts = parser.parse([one.forms for one in toy_treebank(70, 5)], tag=True)
    renamed = [one.with_columns(deprels=[label.replace("det", "article") for label in one.deprels]) for one in drafts]
    done = [one.with_comments(["# status = done"]) for one in renamed[:60]]
    theirs = drafts[60].with_columns(deprels=["theirs"] * len(drafts[60]))
    kept = "".join(one.to_conllu() for one in [*done, theirs])
    editor.path.write_text(kept + "".join(one.to_conllu() for one in drafts[61:]))
    editor.edit(61, "set", column="lemmas", text="pinned")
    editor.client.post("/editor/learning")
    while (learning := editor.client.get("/editor/learning").json())["isLearning"]:
        time.sleep(0.2)
    assert "Learned from 60 sentences, and drafted 9 anew. Left 1 " in learning["status"]
    assert editor.path.read_text().startswith(kept)
    rest = editor.stored()[61:]
    assert rest[0].lemmas[0] == "pinned"
    assert any("article" in one.deprels for one in rest)
    doubts = [1 - sum(confidences(one)) / len(one) for one in rest]
    editor.edit(60, "done")
    assert editor.client.get("/editor/next?index=0&doubtful=true").json()["index"] == 61 + doubts.index(max(doubts))


def confidences(sentence):
    return [float(misc.partition("ArcConfidence=")[2][:5]) for misc in sentence.misc]
