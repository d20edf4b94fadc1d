"""One file, one parser, and what the page may ask of them. All but `learn` runs on the worker's thread."""

import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from parse_gym.errors import FileError, ParseGymError
from parse_gym.pictures.diagram import require_drawable
from parse_gym.treebank import Sentence
from parse_gym_parser import Parser
from parse_gym_pipeline.serve.editor import corrections, drafting, learning, marks, resegmenting, views
from parse_gym_pipeline.serve.editor.drafting import Draft
from parse_gym_pipeline.serve.editor.file import EditedFile, read_block, version_of
from parse_gym_pipeline.serve.models import ServedModel
from parse_gym_pipeline.serve.worker import Worker

SLICE_SENTENCES = 8  # background work gives way to an edit after this many
DONE_LINE = re.compile(rb"^(?:\xef\xbb\xbf)?" + re.escape(marks.DONE.encode()) + rb"\r?$", re.MULTILINE)


class Edit(BaseModel):
    """A change to the sentences that a page saw at `index`, in these `versions`."""

    index: int = Field(ge=0)
    versions: list[str] = Field(min_length=1, max_length=2)
    action: Literal["set", "pin", "done", "split token", "join token", "split sentence", "join sentence", "restore"]
    word: int = Field(0, ge=0)
    column: Literal["lemmas", "upos", "xpos", "feats", "heads", "deprels"] = "heads"
    text: str = ""
    blocks: list[str] = Field([], max_length=2)


class Session:
    def __init__(self, file: EditedFile, model: ServedModel, worker: Worker) -> None:
        self.file, self.worker, self.parser, self._start = file, worker, model.parser, model.source
        self.is_learning, self.learning_status, self.last_viewed = False, "", 0.0
        self._doubts: dict[bytes, float] = {}  # by block: the share of its arcs that are expected to be wrong
        self._is_done: dict[bytes, bool] = {}
        self._counted, self._done_count = list[bytes](), 0  # the blocks that were last counted
        self._last_drafts: dict[tuple[Parser, bytes], Draft] = {}  # an edit starts from the sentence last shown

    def is_done(self, block: bytes) -> bool:
        if block not in self._is_done:
            self._is_done[block] = bool(DONE_LINE.search(block))
        return self._is_done[block]

    def view(self, index: int) -> dict[str, Any]:
        blocks, self.last_viewed = self.file.blocks, time.monotonic()
        index = max(0, min(index, len(blocks) - 1))
        if blocks is not self._counted:
            self._counted, self._done_count = blocks, sum(map(self.is_done, blocks))
        view = {"file": self.file.path.name, "index": index, "count": len(blocks), "done": self._done_count}
        view |= {"versions": list(map(version_of, blocks[index : index + 2])), "isDone": self.is_done(blocks[index])}
        view["list"] = [
            {"index": at, "text": views.excerpt(blocks[at]), "isDone": self.is_done(blocks[at])}
            for at in views.neighbours(index, len(blocks))
        ]
        try:
            return view | views.sentence_view(self._draft(index).sentence, self.parser)
        except ParseGymError as error:
            return view | {"fault": str(error), "words": []}

    def next_open(self, index: int, most_doubtful: bool) -> int:
        """The next sentence after this one that is not done, or the most doubtful of those judged so far."""
        blocks = self.file.blocks
        others = [at % len(blocks) for at in range(index + 1, index + len(blocks))]
        others = [at for at in others if not self.is_done(blocks[at])]
        if not others:
            return index
        return max(others, key=lambda at: self._doubts.get(blocks[at], 0)) if most_doubtful else others[0]

    def apply(self, edit: Edit) -> dict[str, Any]:
        """Make and store an edit. The answer has the edit that undoes it."""
        index = self.file.locate(edit.index, edit.versions)
        if edit.action == "restore":
            new = [block.encode() for block in edit.blocks]
            if not list(map(read_block, new)):
                raise ParseGymError("there is nothing to restore")
        else:
            new = self.file.encoded([draft.to_store() for draft in self._edited(edit, index)], index)
        blocks, end = self.file.blocks, index + len(edit.versions)
        self.file.locate(index, edit.versions)
        self.file.write(changed := [*blocks[:index], *new, *blocks[end:]])
        if blocks is self._counted:
            self._done_count += sum(map(self.is_done, new)) - sum(map(self.is_done, blocks[index:end]))
            self._counted = changed
        undo = {"action": "restore", "index": index, "versions": list(map(version_of, new))}
        return self.view(index) | {"undo": undo | {"blocks": [block.decode() for block in blocks[index:end]]}}

    def judge_all(self) -> Iterator[bool]:
        """Find how doubtful each open sentence is, a slice at a time."""
        for drafts in self._open_drafts(block for block in self.file.blocks if block not in self._doubts):
            self._doubts |= {block: _doubt(draft.sentence) for block, _, draft in drafts}
            yield True

    async def learn(self) -> None:
        """Train on the finished sentences, and draft the others anew. The caller has set `is_learning`."""
        try:
            self.learning_status = await self._learn()
        except (ParseGymError, OSError) as error:
            self.learning_status = f"Learning failed: {error}"
        finally:
            self.is_learning = False

    async def _learn(self) -> str:
        done = await self.worker.run(self._done_sentences)
        self.learning_status, folder = f"Learning from {len(done):,} sentences.", learning.new_round(self.file.path)
        model = await learning.learn(self._start, done, folder, lambda line: setattr(self, "learning_status", line))
        parser, new, left = await self.worker.run(Parser.load, model), dict[bytes, Sentence](), 0
        async for redrafts, passed_over in self.worker.slices(self._redrafts(parser)):
            new |= redrafts
            left += passed_over
            self.learning_status = f"Drafted {len(new):,} sentences anew."
        await self.worker.run(self._take_over, parser, new, folder)
        kept = f" Left {left:,} as they are, since they have arcs that the parser did not draft." if left else ""
        return f"Learned from {len(done):,} sentences, and drafted {len(new):,} anew.{kept} The new model is {model}"

    def _draft(self, index: int) -> Draft:
        if (key := (self.parser, self.file.block(index))) not in self._last_drafts:
            sentence = self.file.sentence(index)
            require_drawable(sentence)
            self._last_drafts = {key: drafting.opened(self.parser, [sentence])[0]}
        return self._last_drafts[key]

    def _edited(self, edit: Edit, index: int) -> list[Draft]:
        (sentence, drafted), parser, word = self._draft(index), self.parser, edit.word
        if word >= len(sentence):
            raise ParseGymError(f"the sentence has no word {word + 1}")
        if len(edit.versions) != (2 if edit.action == "join sentence" else 1):
            raise ParseGymError("joining takes a sentence and the next, and every other edit takes one sentence")
        match edit.action:
            case "set":
                sentences = [corrections.with_cell(parser, sentence, word, edit.column, edit.text)]
            case "pin":
                sentences = [corrections.with_pin_toggled(parser, sentence, word)]
            case "done":
                sentences = [marks.with_done(sentence, not marks.is_done(sentence))]
            case "split token":
                sentences = [resegmenting.split_token(parser, sentence, word, edit.text)]
            case "join token":
                sentences = [resegmenting.join_token(parser, sentence, word)]
            case "split sentence":
                sentences = resegmenting.split_sentence(parser, sentence, word, self._has_id)
            case _:
                second = self._draft(index + 1)
                sentences = [resegmenting.join_sentences(parser, sentence, second.sentence)]
                drafted &= second.drafted
        return [Draft(one, drafted) for one in sentences]

    def _has_id(self, name: str) -> bool:
        line = re.compile(rb"sent_id\s*=\s*" + re.escape(name.encode()) + rb"\s")
        return any(map(line.search, self.file.blocks))

    def _done_sentences(self) -> list[Sentence]:
        done = [self.file.sentence(index) for index, block in enumerate(self.file.blocks) if self.is_done(block)]
        if not done:
            raise ParseGymError("no sentence is marked as done yet")
        return done

    def _open_drafts(self, blocks: Iterable[bytes]) -> Iterator[list[tuple[bytes, Sentence, Draft]]]:
        """Each readable sentence that is not done, as it is stored and as it is shown, a few at a time."""
        remaining = (block for block in blocks if not self.is_done(block))
        while some := list(islice(remaining, SLICE_SENTENCES)):
            stored = {}
            for block in some:
                with suppress(FileError):  # the page names its fault when it is opened
                    stored[block] = read_block(block)
            yield list(zip(stored, stored.values(), drafting.opened(self.parser, list(stored.values())), strict=True))

    def _redrafts(self, parser: Parser) -> Iterator[tuple[dict[bytes, Sentence], int]]:
        """New drafts by the blocks that they replace, and how many sentences are someone's work and so stay."""
        for drafts in self._open_drafts(self.file.blocks):
            ours = [one for one in drafts if marks.pins_of(one[1]) == marks.pins_of(one[2].sentence)]
            yield {block: drafting.redrafted(parser, draft) for block, _, draft in ours}, len(drafts) - len(ours)

    def _take_over(self, parser: Parser, new: dict[bytes, Sentence], folder: Path) -> None:
        """A sentence that was edited meanwhile is another block by now, and stays."""
        blocks = list(self.file.blocks)
        shutil.copy(self.file.path, folder / "before.conllu")
        for index, block in enumerate(blocks):
            if block in new:
                (blocks[index],) = self.file.encoded([new[block]], index)
                self._doubts[blocks[index]] = _doubt(new[block])
        self.file.write(blocks)
        self.parser = parser


def _doubt(sentence: Sentence) -> float:
    return 1 - sum(sentence.confidences or [len(sentence)]) / len(sentence)
