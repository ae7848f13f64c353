"""The end state of model 3.6 while its front is monotone: a flood of the pixels below the threshold."""

import math
from functools import cached_property

import numpy as np

from rimline.compiled import inlined, kernel
from rimline.levelset.states import FENCE, GRADE, HIGH_BITS, LISTED, ONES, SWEPT, WALL, bytes_before, skip
from rimline.levelset.terrain import Terrain, Triple

# The entries of a flood's tally.
DONE, RUNS, FRONT, WALL_FACES, FENCED, PIXELS = range(6)
# The lists start with room for a boundary in every this many pixels, and double when they fill.
_PIXELS_PER_ENTRY = 32
# An object may be cut by the frame on all sides, but what lines more of it than this is the background.
_LEAK_SHARE = 0.7


class Flood:
    """A scan-line flood that can be raised from grade to grade. It marks `state` as it goes.

    `runs` lists the swept [start, stop) ranges in the order found, and `front` the pixels that stop the flood.
    """

    def __init__(self, terrain: Terrain, state: np.ndarray, seeds: np.ndarray) -> None:
        """`seeds` (n, 2) are ranges that count as swept however steep they are."""
        self.terrain, self.state, self.words = terrain, state, state.view(np.uint64)
        room = len(state) // _PIXELS_PER_ENTRY + seeds.size + 8 * terrain.shape[2] + 8
        self.runs, self.front = np.empty(2 * room, np.int64), np.empty(room, np.int64)
        self.tally = np.zeros(6, np.int64)
        _plant(state, seeds, self.runs, self.tally)

    def rise(self, grade: int) -> None:
        """Sweep all that is connected and no steeper than `grade`; a grade of -1 only lists the front."""
        while not _rise(self.state, self.words, self.terrain.strides, grade, self.runs, self.front, self.tally):
            self.runs, self.front = np.resize(self.runs, 2 * len(self.runs)), np.resize(self.front, 2 * len(self.front))

    @property
    def fenced(self) -> bool:
        return bool(self.tally[FENCED])

    @property
    def leaked(self) -> bool:
        """Whether the flood has spread along most of the rim of all that can be seen."""
        return bool(self.tally[WALL_FACES] > _LEAK_SHARE * self._rim)

    @cached_property
    def _rim(self) -> float:
        """How many pixel faces border on the frame or on ignored pixels."""
        shape, walls = self.terrain.shape[-self.terrain.ndim :], self.terrain.walls
        if walls is None:
            return sum(2 * math.prod(shape) / n for n in shape)
        return sum(int(np.count_nonzero(np.diff(walls, axis=a, prepend=True, append=True))) for a in range(walls.ndim))

    @property
    def swept(self) -> np.ndarray:
        return self.runs[: 2 * self.tally[RUNS]].reshape(-1, 2)

    @property
    def stopped_at(self) -> np.ndarray:
        return self.front[: self.tally[FRONT]]


@kernel
def _plant(state: np.ndarray, seeds: np.ndarray, runs: np.ndarray, tally: np.ndarray) -> None:
    for i in range(len(seeds)):
        start, stop = seeds[i, 0], seeds[i, 1]
        for p in range(start, stop + 1):
            if p < stop and state[p] < LISTED:
                state[p] |= SWEPT
                continue
            if p < stop and state[p] == FENCE:
                tally[FENCED] = 1
            if p > start:
                runs[2 * tally[RUNS]], runs[2 * tally[RUNS] + 1] = start, p
                tally[RUNS] += 1
                tally[PIXELS] += p - start
            start = p + 1


@kernel
def _rise(
    state: np.ndarray,
    words: np.ndarray,
    strides: Triple,
    grade: int,
    runs: np.ndarray,
    front: np.ndarray,
    tally: np.ndarray,
) -> bool:
    """False if the lists are too short to go on; a second call resumes."""
    done, count, listed, wall_faces, pixels = tally[DONE], tally[RUNS], 0, tally[WALL_FACES], tally[PIXELS]
    if count + tally[FRONT] > len(front):
        return False
    for i in range(tally[FRONT]):
        p = front[i]
        if state[p] & GRADE <= grade:
            state[p] ^= LISTED | SWEPT
            runs[2 * count], runs[2 * count + 1] = p, p + 1
            count += 1
            pixels += 1
        else:
            front[listed] = p
            listed += 1
    while done < count and not tally[FENCED]:
        start, stop = runs[2 * done], runs[2 * done + 1]
        if max(count, listed) + 4 * (stop - start) + 2 > len(front):
            break
        done += 1
        for side in range(6 if strides[0] else 4):
            if side < 2:
                p = start - 1 if side else stop
                end = p + 1
            else:
                offset = (strides[1] if side < 4 else strides[0]) * (1 if side & 1 else -1)
                p, end = start + offset, stop + offset
            while p < end:
                here = state[np.uint64(p)]
                if here >= SWEPT:
                    p = skip(words, p, end, True)
                elif here <= grade:
                    left, p = _sweep_row(state, words, p, grade)
                    runs[np.uint64(2 * count)], runs[np.uint64(2 * count + 1)] = left, p
                    count += 1
                    pixels += p - left
                else:
                    front[np.uint64(listed)] = p
                    listed += here < LISTED
                    state[np.uint64(p)] = here | LISTED
                    wall_faces += here == WALL
                    if here == FENCE:
                        tally[FENCED] = 1
                    p += 1
    tally[DONE], tally[RUNS], tally[FRONT], tally[WALL_FACES], tally[PIXELS] = done, count, listed, wall_faces, pixels
    return done == count or tally[FENCED] != 0


@inlined
def _sweep_row(state: np.ndarray, words: np.ndarray, p: int, grade: int) -> tuple[int, int]:
    """Sweep the longest range around `p` that is no steeper than `grade`."""
    # Adding this carries into the high bit of exactly the bytes above `grade`.
    lift = ONES * np.uint64(127 - grade)
    left = p
    while state[np.uint64(left - 1)] <= grade:
        left -= 1
        while left & 7 == 0 and _steep(words[np.uint64((left >> 3) - 1)], lift) == 0:
            left -= 8
    word = left >> 3
    wanted = HIGH_BITS << np.uint64(8 * (left & 7))
    while True:
        steep = _steep(words[np.uint64(word)], lift) & wanted
        words[np.uint64(word)] |= wanted & (steep - np.uint64(1)) & ~steep
        if steep:
            return left, 8 * word + bytes_before(steep)
        word += 1
        wanted = HIGH_BITS


@inlined
def _steep(word: np.uint64, lift: np.uint64) -> np.uint64:
    return (((word & ~HIGH_BITS) + lift) | word) & HIGH_BITS
