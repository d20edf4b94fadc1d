"""The rules, stated once: a compiled interpreter of a system's move table.

A state is one row of int16, so that a batch is a matrix and a fork is a copy. A header is followed by one group of
cells for the root (word 0) and for each word. Stack and buffer share the cells called ORDER: the stack fills places
0 to STACK_SIZE - 1, and the buffer fills places BUFFER_FRONT to LENGTH. Cells past a sentence's end are never read.
"""

import numpy as np

from parse_gym.jit import below, hot, inner, lean, merged, prefetch
from parse_gym.transitions.system import KINDS

SHIFT, ATTACH, SWAP = KINDS["shift"], KINDS["attach"], KINDS["swap"]
KIND, HEAD_DEPTH, DEPENDENT_DEPTH = range(3)  # columns of the move table; depth -1 is b0

LENGTH, STACK_SIZE, BUFFER_FRONT, ARCS_LOST, HISTORY = range(5)
HISTORY_LENGTH = 5  # newest first

ORDER = 0  # by place: the word there
PLACE = 1  # by word: its place, or NONE once it is attached
HEAD = 2  # by word: the head that it was given, or NONE
GOLD = 3  # by word: its gold head, or NONE when decoding
OPEN = 4  # by word: how many of its gold dependents are pending
GROUP = 5
HEADER = HISTORY + HISTORY_LENGTH + GROUP  # it ends in a group for the word NONE, so that an unknown head is nowhere
NONE = -1


def new_rows(count: int, longest: int) -> np.ndarray:
    """Room for `count` states of up to `longest` words."""
    return np.zeros((count, used_cells(longest)), dtype=np.int16)


@hot
def capacity(rows: np.ndarray) -> int:
    """The longest sentence that these rows have room for."""
    return (rows.shape[-1] - HEADER) // GROUP - 1


def column(rows: np.ndarray, field: int) -> np.ndarray:
    """A view of one field for the root and every word, such as `column(rows, HEAD)`."""
    return rows[..., HEADER + field :: GROUP]


@hot
def used_cells(length: int) -> int:
    return HEADER + GROUP * (length + 1)


@hot
def get(row: np.ndarray, field: int, index: int) -> int:
    return np.int64(row[np.uint64(HEADER + GROUP * index + field)])  # type: ignore[return-value]


@hot
def put(row: np.ndarray, field: int, index: int, value: int) -> None:
    row[np.uint64(HEADER + GROUP * index + field)] = value


@hot
def length(row: np.ndarray) -> int:
    return np.int64(row[LENGTH])  # type: ignore[return-value]


@hot
def stack_size(row: np.ndarray) -> int:
    """With the root. It is also the first place above the stack."""
    return np.int64(row[STACK_SIZE])  # type: ignore[return-value]


@hot
def buffer_front(row: np.ndarray) -> int:
    """The place of b0."""
    return np.int64(row[BUFFER_FRONT])  # type: ignore[return-value]


@hot
def arcs_lost(row: np.ndarray) -> int:
    return row[ARCS_LOST]


@hot
def word_in(row: np.ndarray, place: int) -> int:
    return get(row, ORDER, place)


@hot
def place_of(row: np.ndarray, word: int) -> int:
    """NONE once the word has left the configuration, and for the word NONE."""
    return get(row, PLACE, word)


@hot
def head_of(row: np.ndarray, word: int) -> int:
    return get(row, HEAD, word)


@hot
def gold_head(row: np.ndarray, word: int) -> int:
    return get(row, GOLD, word)


@hot
def open_dependents(row: np.ndarray, word: int) -> int:
    """How many of the word's gold dependents have no head yet."""
    return get(row, OPEN, word)


@hot
def last_action(row: np.ndarray, age: int) -> int:
    """Age 0 is the latest action. NONE before the start."""
    return row[HISTORY + age]


@hot
def is_lost(row: np.ndarray, word: int) -> bool:
    """Whether the word has another head than its gold one, or that has left the configuration without it."""
    gold, head = gold_head(row, word), head_of(row, word)
    return gold != NONE and (place_of(row, gold) == NONE if head == NONE else head != gold)


@hot
def prefetch_state(rows: np.ndarray, index: int) -> None:
    """In a loop over rows, fetch one that is soon to come: observations push a batch out of the cache at each step."""
    address = np.int64(rows.ctypes.data) + (index + 3) * rows.strides[0]
    for line in range(6):
        prefetch(address + 64 * line)


@hot
def copy_state(source: np.ndarray, target: np.ndarray) -> None:
    for cell in range(used_cells(length(source))):
        target[cell] = source[cell]


@inner
def start(row: np.ndarray, gold_heads: np.ndarray) -> None:
    """Make `row` the initial state. `gold_heads[i]` is the head of word i + 1, or NONE."""
    row[LENGTH], row[STACK_SIZE], row[BUFFER_FRONT], row[ARCS_LOST] = len(gold_heads), 1, 1, 0
    for age in range(HISTORY_LENGTH):
        row[HISTORY + age] = NONE
    put(row, PLACE, NONE, NONE)
    for word in range(len(gold_heads) + 1):
        put(row, ORDER, word, word)
        put(row, PLACE, word, word)
        put(row, HEAD, word, NONE)
        put(row, GOLD, word, gold_heads[word - 1] if word else NONE)
        put(row, OPEN, word, 0)
    for head in gold_heads:
        if head != NONE:
            put(row, OPEN, head, get(row, OPEN, head) + 1)


@merged  # without reference counts, a function of its own cannot return a view
def gold_heads(row: np.ndarray) -> np.ndarray:
    """A view, from word 1 on."""
    return row[HEADER + GROUP + GOLD : used_cells(length(row)) : GROUP]


@hot
def restart(source: np.ndarray, target: np.ndarray) -> None:
    """Make `target` the initial state of `source`'s sentence."""
    start(target, gold_heads(source))


@hot
def buffer_size(row: np.ndarray) -> int:
    return row[LENGTH] + 1 - row[BUFFER_FRONT]


@hot
def pending_words(row: np.ndarray) -> int:
    """How many words are on the stack or in the buffer; the root is no word."""
    return row[STACK_SIZE] - 1 + buffer_size(row)


@hot
def is_done(row: np.ndarray) -> bool:
    return pending_words(row) == 0


@hot
def word_at(row: np.ndarray, depth: int) -> int:
    """The word at s`depth`, which must exist; depth -1 is b0, -2 is b1."""
    return get(row, ORDER, row[BUFFER_FRONT] - 1 - depth if depth < 0 else row[STACK_SIZE] - 1 - depth)


@hot
def slot_word(row: np.ndarray, depth: int) -> int:
    """Like `word_at`, but NONE for a slot that is empty."""
    return word_at(row, depth) if -buffer_size(row) <= depth < stack_size(row) else NONE


@hot
def arc_of(table: np.ndarray, row: np.ndarray, action: int) -> tuple[int, int]:
    """The head and the dependent of the arc that a legal action makes, or NONE twice."""
    if table[action, KIND] != ATTACH:
        return NONE, NONE
    return word_at(row, table[action, HEAD_DEPTH]), word_at(row, table[action, DEPENDENT_DEPTH])


@hot
def is_detour(table: np.ndarray, row: np.ndarray, action: int) -> bool:
    """Whether a legal action is of those that a parse can do without, and could spend quadratic time on."""
    return table[action, KIND] == SWAP


@hot
def is_shift(table: np.ndarray, action: int) -> bool:
    """Whether the action moves b0 to the stack."""
    return table[action, KIND] == SHIFT


@hot
def is_legal(table: np.ndarray, row: np.ndarray, action: int) -> bool:
    kind, words_on_stack = table[action, KIND], row[STACK_SIZE] - 1
    if kind == SHIFT:
        return buffer_size(row) > 0
    if kind == SWAP:
        return words_on_stack >= 2 and word_at(row, 1) < word_at(row, 0)
    head = table[action, HEAD_DEPTH]
    has_word_as_head = buffer_size(row) > 0 if head < 0 else head < words_on_stack
    is_last_move = (head == words_on_stack) & (pending_words(row) == 1)
    return (table[action, DEPENDENT_DEPTH] < words_on_stack) & (has_word_as_head | is_last_move)


@hot
def arcs_lost_by(table: np.ndarray, row: np.ndarray, action: int) -> int:
    """How many gold arcs a legal action loses at once."""
    head, dependent = arc_of(table, row, action)
    if dependent == NONE:
        return 0
    gold = gold_head(row, dependent)
    return open_dependents(row, dependent) + ((gold != head) & (place_of(row, gold) != NONE))


@hot
def put_word(row: np.ndarray, word: int, place: int) -> None:
    put(row, ORDER, place, word)
    put(row, PLACE, word, place)


@hot
def _take_from_stack(row: np.ndarray, depth: int) -> int:
    word, top = word_at(row, depth), row[STACK_SIZE] - 1
    for place in range(top - depth, top):
        put_word(row, get(row, ORDER, place + 1), place)
    row[STACK_SIZE] = top
    return word


@hot
def attach(row: np.ndarray, head: int, dependent: int) -> None:
    """Record an arc whose dependent has just left the stack or the buffer."""
    put(row, HEAD, dependent, head)
    put(row, PLACE, dependent, NONE)
    gold = get(row, GOLD, dependent)
    if gold != NONE:
        put(row, OPEN, gold, get(row, OPEN, gold) - 1)


@hot
def apply(table: np.ndarray, row: np.ndarray, action: int) -> int:
    """Take a legal action in place, and return the number of arcs that it loses."""
    kind, lost = table[action, KIND], 0
    if kind == SHIFT:
        put_word(row, word_at(row, -1), row[STACK_SIZE])
        row[STACK_SIZE] += 1
        row[BUFFER_FRONT] += 1
    elif kind == SWAP:
        row[BUFFER_FRONT] -= 1
        put_word(row, _take_from_stack(row, 1), row[BUFFER_FRONT])
    elif kind == ATTACH:
        lost = arcs_lost_by(table, row, action)
        head = word_at(row, table[action, HEAD_DEPTH])
        attach(row, head, _take_from_stack(row, table[action, DEPENDENT_DEPTH]))
        row[ARCS_LOST] += lost
    for age in range(HISTORY_LENGTH - 1, 0, -1):
        row[HISTORY + age] = row[HISTORY + age - 1]
    row[HISTORY] = action
    return lost


@inner
def random_legal_action(table: np.ndarray, row: np.ndarray, stream: np.ndarray) -> int:
    """Uniform over the legal actions of an unfinished state."""
    while True:
        action = below(stream, len(table))
        if is_legal(table, row, action):
            return action


@lean
def start_all(rows: np.ndarray, gold_heads: np.ndarray, offsets: np.ndarray) -> None:
    for index in range(len(rows)):
        start(rows[index], gold_heads[offsets[index] : offsets[index + 1]])


@lean
def write_masks(table: np.ndarray, rows: np.ndarray, masks: np.ndarray) -> None:
    for index in range(len(rows)):
        for action in range(len(table)):
            masks[index, action] = is_legal(table, rows[index], action)


@lean
def apply_all(table: np.ndarray, rows: np.ndarray, actions: np.ndarray) -> int:
    """Take one action in each unfinished row. Stops at the first illegal one and returns its row, else NONE."""
    for index in range(len(rows)):
        row, action = rows[index], actions[index]
        if is_done(row):
            continue
        if not (0 <= action < len(table) and is_legal(table, row, action)):
            return index
        apply(table, row, action)
    return NONE


@lean
def expand(table: np.ndarray, rows: np.ndarray, masks: np.ndarray, children: np.ndarray) -> None:
    """Write the state after each legal action, in the order of the masks."""
    child = 0
    for index in range(len(rows)):
        for action in range(len(table)):
            if masks[index, action]:
                copy_state(rows[index], children[child])
                apply(table, children[child], action)
                child += 1
