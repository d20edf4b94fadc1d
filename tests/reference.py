"""The rules again, in plain Python and from their prose statement. It shares no code with the kernel."""

from dataclasses import dataclass, replace
from functools import cache

from hypothesis import strategies as st

from parse_gym.transitions.system import RIGHT, SHIFT, SWAP, SYSTEMS, Move, System

SLOTS = ("s0", "s1", "s2", "s3")
OPTIONAL_MOVES = [SWAP, Move("swap-buffer", "swap-buffer")]
OPTIONAL_MOVES += [Move(f"{head}>s0, return", "attach-return", head, "s0") for head in ("s2", "s3")]
OPTIONAL_MOVES += [
    Move(f"{head}>{dependent}", "attach", head, dependent)
    for head in ("b0", *SLOTS)
    for dependent in SLOTS
    if head != dependent and (head, dependent) != ("s1", "s0")
]


@dataclass(frozen=True)
class Configuration:
    """Of a system in which a word leaves as it is attached."""

    gold: tuple  # gold[i] is the head of word i + 1, or None
    stack: tuple
    buffer: tuple
    arcs: frozenset = frozenset()  # (head, dependent)
    emptied: bool = False

    @classmethod
    def initial(cls, gold):
        return cls(tuple(gold), (0,), tuple(range(1, len(gold) + 1)))

    @property
    def done(self):
        return len(self.arcs) == len(self.gold)

    @property
    def heads(self):
        head_of = {dependent: head for head, dependent in self.arcs}
        return [head_of.get(word) for word in range(1, len(self.gold) + 1)]

    @property
    def present(self):
        return self.stack + self.buffer

    @property
    def lost(self):
        """The words that have another head than their gold one, or whose gold head has left without them."""
        pairs = enumerate(zip(self.heads, self.gold, strict=True), 1)
        return {
            word
            for word, (head, gold) in pairs
            if gold is not None and (gold not in self.present if head is None else head != gold)
        }

    @property
    def future(self):
        """All that the rest of the parse depends on."""
        return self.stack, self.buffer

    def slot(self, name):
        words = self.stack[::-1] if name[0] == "s" else self.buffer
        return words[int(name[1:])] if int(name[1:]) < len(words) else None

    def has_head(self, word):
        return any(dependent == word for _, dependent in self.arcs)

    def with_arc(self, head, dependent):
        return replace(self, arcs=self.arcs | {(head, dependent)})

    def arcs_lost(self, move):
        return len(self.apply(move).lost) - len(self.lost)

    def is_legal(self, move):
        if move.kind == "shift":
            return bool(self.buffer)
        if move.kind == "swap":
            return len(self.stack) > 2 and self.stack[-2] < self.stack[-1]
        if move.kind == "swap-buffer":
            return len(self.stack) > 1 and bool(self.buffer) and self.stack[-1] < self.buffer[0]
        head, dependent = self.slot(move.head), self.slot(move.dependent)
        if head is None or dependent in (None, 0):
            return False
        return head != 0 or len(self.present) == 2

    def apply(self, move):
        stack, buffer = self.stack, self.buffer
        if move.kind == "shift":
            return replace(self, stack=(*stack, buffer[0]), buffer=buffer[1:])
        if move.kind == "swap":
            return replace(self, stack=(*stack[:-2], stack[-1]), buffer=(stack[-2], *buffer))
        if move.kind == "swap-buffer":
            return replace(self, stack=stack[:-1], buffer=(buffer[0], stack[-1], *buffer[1:]))
        head, dependent = self.slot(move.head), self.slot(move.dependent)
        stack = tuple(word for word in stack if word != dependent)
        if move.kind == "attach-return":
            stack, buffer = stack[: stack.index(head) + 1], stack[stack.index(head) + 1 :] + buffer
        return replace(self.with_arc(head, dependent), stack=stack, buffer=buffer)


class ArcEager(Configuration):
    @property
    def future(self):
        return self.stack, self.buffer, self.emptied, tuple(map(self.has_head, self.stack))

    def is_legal(self, move):
        s0 = self.stack[-1]
        return {
            "shift": bool(self.buffer) and (not self.emptied or s0 == 0),
            "left": bool(self.buffer) and s0 != 0 and not self.has_head(s0),
            "right": bool(self.buffer) and s0 != 0,
            "reduce": s0 != 0 and (self.has_head(s0) or not self.buffer),
        }[move.name]

    def apply(self, move):
        s0, b0, popped = self.stack[-1], self.slot("b0"), replace(self, stack=self.stack[:-1])
        if move.name in ("shift", "right"):
            pushed = replace(self, stack=(*self.stack, b0), buffer=self.buffer[1:])
            pushed = replace(pushed, emptied=self.emptied or not pushed.buffer)
            return pushed if move.name == "shift" else pushed.with_arc(s0, b0)
        if move.name == "left":
            return popped.with_arc(b0, s0)
        if self.has_head(s0):
            return popped
        return popped.with_arc(0, s0) if popped.stack == (0,) else replace(popped, buffer=(s0,))


class Covington(Configuration):
    """Nivre's moves, of which those are legal after which some play still ends in a tree."""

    @property
    def present(self):
        return range(len(self.gold) + 1)

    @property
    def future(self):
        return self

    def is_legal(self, move):
        if not self.buffer or (move.name != "shift" and self.stack == (0,)):
            return False
        if move.head and self.has_head(self.slot(move.dependent)):
            return False
        return _can_become_a_tree(replace(self.apply(move), gold=(None,) * len(self.gold)))

    def apply(self, move):
        b0 = self.buffer[0]
        if move.name == "shift":
            after = replace(self, stack=tuple(range(b0 + 1)), buffer=self.buffer[1:])
            return after if after.buffer else after.with_arc(0, self.heads.index(None) + 1)
        after = replace(self, stack=self.stack[:-1])
        return after.with_arc(self.slot(move.head), self.slot(move.dependent)) if move.head else after


@cache
def _can_become_a_tree(now):
    if not now.buffer:
        return is_tree(now.heads)
    if not all(_ends(now.heads, word) for word in range(1, len(now.gold) + 1)):
        return False
    return len(now.buffer) > 1 or any(now.is_legal(move) for move in SYSTEMS["covington"].moves)


def _ends(heads, word):
    for _ in heads:
        word = word and heads[word - 1]
    return not word


def start(system, gold):
    names = set(system.action_names)
    kind = Covington if "no-arc" in names else ArcEager if "reduce" in names else Configuration
    return kind.initial(gold)


def like(first, state):
    """The configuration of a `State`, given the first one of its sentence."""
    arcs = frozenset((head, word) for word, head in enumerate(state.heads, 1) if head is not None)
    return replace(first, stack=state.stack, buffer=state.buffer, arcs=arcs, emptied=state.buffer_emptied)


def is_tree(heads):
    return None not in heads and heads.count(0) == 1 and all(_ends(heads, word + 1) for word in range(len(heads)))


def crossing_arcs(heads):
    """How many arcs cross another, the root's arc included."""
    spans = [sorted((head, word)) for word, head in enumerate(heads, 1)]
    return sum(any(a < c < b < d or c < a < d < b for c, d in spans) for a, b in spans)


@st.composite
def trees(draw, max_words=12):
    """Any tree, however tangled."""
    order = draw(st.permutations(range(1, draw(st.integers(1, max_words)) + 1)))
    heads = {word: draw(st.sampled_from(order[:index])) if index else 0 for index, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


@st.composite
def partial_trees(draw, max_words=12):
    """Mostly whole trees; in the others, some heads are unknown."""
    heads = draw(trees(max_words))
    hidden = draw(st.just(()) | st.just(()) | st.sets(st.sampled_from(range(len(heads)))))
    return [None if index in hidden else head for index, head in enumerate(heads)]


@st.composite
def invented_systems(draw):
    moves = draw(st.lists(st.sampled_from(OPTIONAL_MOVES), unique=True, max_size=6))
    return System("invented", draw(st.permutations([SHIFT, RIGHT, *moves])))


systems = st.sampled_from(list(SYSTEMS.values())) | invented_systems()
