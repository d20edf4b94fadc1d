"""The few shapes that both the SVG and the pixel painter know. y grows downward."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from parse_gym.pictures.tones import Tone

Point = tuple[float, float]

TIP_LENGTH, TIP_HALF_WIDTH = 6.0, 3.2
ARROW_CORNER, BOX_CORNER = 8.0, 5.0
DASH, DASH_GAP = 4.0, 3.0
BASELINE_EMS = 0.35  # how far the baseline lies below the middle of a line of text


class Text(NamedTuple):
    """Centred on `y`, and on `x` unless it `starts` there."""

    x: float
    y: float
    text: str
    size: float
    starts: bool = False
    right_to_left: bool = False

    @property
    def baseline(self) -> float:
        return self.y + BASELINE_EMS * self.size


class Box(NamedTuple):
    """Centred on (x, y), in the tone's fill. A `blank` one hides lines behind a label."""

    x: float
    y: float
    width: float
    height: float
    blank: bool = False

    @property
    def corner(self) -> Point:
        return self.x - self.width / 2, self.y - self.height / 2


class Arrow(NamedTuple):
    """From (start, foot) out to the height `crest`, across, and back to (end, foot)."""

    start: float
    end: float
    foot: float
    crest: float

    @property
    def _outward(self) -> int:
        return 1 if self.crest > self.foot else -1

    def outline(self) -> list[Point]:
        """The start, three points for each rounded corner (the middle one is its control), and the tip's base."""
        radius = min(ARROW_CORNER, abs(self.end - self.start) / 2, abs(self.crest - self.foot) - TIP_LENGTH)
        across, bend = radius if self.end > self.start else -radius, self.crest - self._outward * radius
        return [
            (self.start, self.foot),
            *[(self.start, bend), (self.start, self.crest), (self.start + across, self.crest)],
            *[(self.end - across, self.crest), (self.end, self.crest), (self.end, bend)],
            (self.end, self.foot + self._outward * TIP_LENGTH),
        ]

    def tip(self) -> list[Point]:
        base = self.foot + self._outward * TIP_LENGTH
        return [(self.end, self.foot), (self.end - TIP_HALF_WIDTH, base), (self.end + TIP_HALF_WIDTH, base)]


class Group(NamedTuple):
    """Shapes in one tone, moved by `offset`. A web page finds them by `name`."""

    tone: Tone
    shapes: Sequence[Text | Box | Arrow]
    name: str = ""
    offset: Point = (0, 0)


def moved(groups: Iterable[Group], x: float, y: float) -> list[Group]:
    return [group._replace(offset=(group.offset[0] + x, group.offset[1] + y)) for group in groups]
