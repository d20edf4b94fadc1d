"""The plain policy: attach what is complete, sort by swapping, else shift.

From the start of a sentence it is the classic static oracle of standard, attardi, hybrid and swap (Nivre 2009; lazily,
Nivre, Kuhlmann and Hall 2009). Elsewhere it is only a reasonable player.
"""

import numpy as np

from parse_gym.jit import compiled, hot, lean
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import ATTACH, GOLD, KIND, LENGTH, NONE, SHIFT, SWAP, get, word_at

# Rows of a plan, each by word. Only the first two outlive `make_plan`.
RANK, COMPONENT, SIZE, WAITING, QUEUE, OFFSET = range(6)


@compiled
def new_plan(rows: np.ndarray) -> np.ndarray:
    """Room for the plan of any one of these rows."""
    return np.empty((6, (rows.shape[1] - kernel.HEADER) // kernel.GROUP), np.int64)


@hot
def _count_dependents(row: np.ndarray, counts: np.ndarray) -> None:
    for word in range(row[LENGTH] + 1):
        counts[word] = 0
    for word in range(1, row[LENGTH] + 1):
        counts[get(row, GOLD, word)] += 1


@lean
def _rank_projectively(row: np.ndarray, plan: np.ndarray) -> None:
    """Number the words by an in-order walk of the gold tree. Leaves QUEUE with dependents before their heads."""
    length = row[LENGTH]
    rank, size, waiting, queue, offset = plan[RANK], plan[SIZE], plan[WAITING], plan[QUEUE], plan[OFFSET]
    _count_dependents(row, waiting)
    queued = 0
    for word in range(length + 1):
        size[word] = 1
        if waiting[word] == 0:
            queue[queued] = word
            queued += 1
    for index in range(length):
        head = get(row, GOLD, queue[index])
        size[head] += size[queue[index]]
        waiting[head] -= 1
        if waiting[head] == 0:
            queue[queued] = head
            queued += 1
    filled = waiting  # all zeros by now: how much of each subtree is laid out
    for word in range(length + 1):
        rank[word] = filled[word]
        filled[word] += 1
        if word:
            head = get(row, GOLD, word)
            offset[word] = filled[head]
            filled[head] += size[word]
    offset[0] = 0
    for index in range(length - 1, -1, -1):
        word = queue[index]
        offset[word] += offset[get(row, GOLD, word)]
        rank[word] += offset[word]


@lean
def _find_components(row: np.ndarray, plan: np.ndarray) -> None:
    """Name each word's maximal projective component: what can be built of the gold tree with no swap."""
    component, waiting, stack = plan[COMPONENT], plan[WAITING], plan[SIZE]
    _count_dependents(row, waiting)
    top = -1
    for word in range(1, row[LENGTH] + 1):
        component[word] = word
        top += 1
        stack[top] = word
        while top > 0:
            head, dependent = stack[top], stack[top - 1]
            if get(row, GOLD, dependent) != head:
                head, dependent = dependent, head
            if get(row, GOLD, dependent) != head or waiting[dependent]:
                break
            component[dependent] = head
            waiting[head] -= 1
            top -= 1
            stack[top] = head
    for index in range(row[LENGTH] - 1, -1, -1):
        word = plan[QUEUE, index]
        component[word] = component[component[word]]


@lean
def make_plan(row: np.ndarray, plan: np.ndarray) -> None:
    """Work out what `plain_action` needs to know about the sentence."""
    _rank_projectively(row, plan)
    _find_components(row, plan)


@lean
def plain_action(table: np.ndarray, row: np.ndarray, plan: np.ndarray, lazy: bool) -> int:
    """A legal action of an unfinished state."""
    best, best_priority = NONE, 0
    for action in range(len(table)):
        if not kernel.is_legal(table, row, action):
            continue
        kind = table[action, KIND]
        if kind == ATTACH:
            lost = kernel.arcs_lost_by(table, row, action)
            skipped = abs(table[action, kernel.HEAD_DEPTH] - table[action, kernel.DEPENDENT_DEPTH]) - 1
            priority = 5 + lost if lost else skipped
        elif kind == SHIFT:
            priority = 4
        elif kind == SWAP and plan[RANK, word_at(row, 0)] < plan[RANK, word_at(row, 1)]:
            may_wait = (
                kernel.buffer_size(row) > 0 and plan[COMPONENT, word_at(row, 0)] == plan[COMPONENT, word_at(row, -1)]
            )
            priority = 5 if lazy and may_wait else 3
        else:
            continue
        if best == NONE or priority < best_priority:
            best, best_priority = action, priority
    return best
