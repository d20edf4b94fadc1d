"""What a picture of a state has beside its diagram: the stack, the buffer, the moves and a headline."""

from collections.abc import Sequence
from typing import Any

from parse_gym.pictures.diagram import word_number
from parse_gym.pictures.shapes import Box, Group, Text
from parse_gym.pictures.subjects import State
from parse_gym.pictures.text import printable, text_width
from parse_gym.pictures.tones import Tone

SIZE, SMALL = 15, 11
CHIP_HEIGHT, CHIP_GAP, CHIP_PADDING, LEAST_CHIP = 28, 5, 7, 30
TITLE_Y, WORDS_Y, SLOTS_Y, MOVES_Y, PANEL_HEIGHT = 6, 32, 56, 92, 108
MIDDLE_GAP = 14
LONGEST_MOVE = 16


def panel(state: State, width: float) -> list[Group]:
    """From (0, 0) to (width, PANEL_HEIGHT). The stack's top and the buffer's front meet in the middle."""
    middle, room = width / 2, width / 2 - MIDDLE_GAP
    return [
        *_pending("stack", state.stack[::-1], named_stack_slots(state.system), Tone.STACK, middle - MIDDLE_GAP, -room),
        *_pending("buffer", state.buffer, 1, Tone.BUFFER, middle + MIDDLE_GAP, room),
        *_moves(state, width),
    ]


def named_stack_slots(system: Any) -> int:
    """How many words of the stack are shown with their slot's name."""
    return 4 if any("s3" in (move.head, move.dependent) for move in system.moves) else 3


def headline(state: State) -> str:
    made = sum(head is not None for head in state.heads)
    last = f" · after {printable(state.system.action_names[state.history[-1]], LONGEST_MOVE)}" if state.history else ""
    system = printable(state.system.name, 2 * LONGEST_MOVE)
    return f"{system} · {made} of {len(state.heads)} arcs made · {len(state.lost_words)} lost{last}"


def _chip_width(text: str) -> float:
    return max(LEAST_CHIP, text_width(text, SIZE) + 2 * CHIP_PADDING)


def _pending(title: str, words: Sequence[int], named: int, tone: Tone, start: float, room: float) -> list[Group]:
    """Words from `start` outward, leftward if `room` is negative. A count stands for those that do not fit."""
    direction, used = -1 if room < 0 else 1, 0.0
    notes = [Text(start + direction * text_width(title, SMALL) / 2, TITLE_Y, title, SMALL)]
    chips: list[Box | Text] = []
    for depth, word in enumerate(words):
        text, rest = word_number(word), f"+{len(words) - depth}"
        width = _chip_width(text)
        reserve = CHIP_GAP + _chip_width(rest) if depth + 1 < len(words) else 0
        if used + width + reserve > abs(room):
            notes.append(Text(start + direction * (used + _chip_width(rest) / 2), WORDS_Y, rest, SIZE))
            break
        x = start + direction * (used + width / 2)
        chips += [Box(x, WORDS_Y, width, CHIP_HEIGHT), Text(x, WORDS_Y, text, SIZE)]
        if depth < named:
            notes.append(Text(x, SLOTS_Y, f"{title[0]}{depth}", SMALL))
        used += width + CHIP_GAP
    return [Group(tone, chips, title), Group(Tone.QUIET, notes)]


def _moves(state: State, width: float) -> list[Group]:
    names = [printable(name, LONGEST_MOVE) for name in state.system.action_names]
    steps = [_chip_width(name) + CHIP_GAP for name in names]
    scale = min(1, width / sum(steps))
    left, groups = (width - scale * sum(steps)) / 2, []
    for action, (name, step, legal) in enumerate(zip(names, steps, state.action_mask, strict=True)):
        x = left + scale * step / 2
        box, text = Box(x, MOVES_Y, scale * (step - CHIP_GAP), CHIP_HEIGHT), Text(x, MOVES_Y, name, scale * SIZE)
        groups.append(Group(Tone.LEGAL if legal else Tone.FADED, [box, text], f"move-{action}"))
        left += scale * step
    return groups
