"""The rules again, in plain Python and from their prose statement. It shares no code with the kernel."""

from dataclasses import dataclass, replace

from hypothesis import strategies as st

from parse_gym.transitions.system import RIGHT, SHIFT, SWAP, SYSTEMS, Move, System

OPTIONAL_MOVES = [SWAP] + [
    Move(f"{head}>{dependent}", "attach", head, dependent)
    for head in ("b0", "s0", "s1", "s2")
    for dependent in ("s0", "s1", "s2")
    if head != dependent and (head, dependent) != ("s1", "s0")
]


@dataclass(frozen=True)
class Configuration:
    gold: tuple  # gold[i] is the head of word i + 1
    stack: tuple
    buffer: tuple
    arcs: tuple = ()  # (head, dependent)

    @classmethod
    def initial(cls, gold):
        return cls(tuple(gold), (0,), tuple(range(1, len(gold) + 1)))

    @property
    def done(self):
        return self.stack == (0,) and not self.buffer

    @property
    def heads(self):
        head_of = {dependent: head for head, dependent in self.arcs}
        return [head_of.get(word) for word in range(1, len(self.gold) + 1)]

    def slot(self, name):
        words = self.stack[::-1] if name[0] == "s" else self.buffer
        return words[int(name[1:])] if int(name[1:]) < len(words) else None

    def is_legal(self, move):
        if move.kind == "shift":
            return bool(self.buffer)
        if move.kind == "swap":
            return len(self.stack) > 2 and self.stack[-2] < self.stack[-1]
        head, dependent = self.slot(move.head), self.slot(move.dependent)
        if head is None or dependent in (None, 0):
            return False
        return head != 0 or self.apply(move).done

    def arcs_lost(self, move):
        if move.kind != "attach":
            return 0
        head, dependent, pending = self.slot(move.head), self.slot(move.dependent), self.stack + self.buffer
        gold_head = self.gold[dependent - 1]
        orphans = [word for word in pending if word and self.gold[word - 1] == dependent]
        return len(orphans) + (gold_head in pending and gold_head != head)

    def apply(self, move):
        if move.kind == "shift":
            return replace(self, stack=(*self.stack, self.buffer[0]), buffer=self.buffer[1:])
        if move.kind == "swap":
            return replace(self, stack=(*self.stack[:-2], self.stack[-1]), buffer=(self.stack[-2], *self.buffer))
        head, dependent = self.slot(move.head), self.slot(move.dependent)
        stack = tuple(word for word in self.stack if word != dependent)
        return replace(self, stack=stack, arcs=(*self.arcs, (head, dependent)))


def is_tree(heads):
    def reaches_root(word):
        for _ in heads:
            word = word and heads[word - 1]
        return word == 0

    return None not in heads and heads.count(0) == 1 and all(map(reaches_root, range(1, len(heads) + 1)))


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
def invented_systems(draw):
    moves = draw(st.lists(st.sampled_from(OPTIONAL_MOVES), unique=True))
    return System("invented", draw(st.permutations([SHIFT, RIGHT, *moves])))


systems = st.sampled_from(list(SYSTEMS.values())) | invented_systems()
