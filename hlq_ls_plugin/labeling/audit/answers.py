"""What people have said about each task, and which of it the audit may trust.

The proofs treat a task's answer as fixed before any coin is tossed. Only the first blind answer
to a question of ours can be trusted to be that answer.
"""

import zlib

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask, State, stored

# In place of a class index:
OPEN = -1  # no answer
UNRESOLVED = -2  # people saw the task and could not settle it
REMOVED = -3  # no longer part of the project
DISPUTED = -4  # no answer to this task can be trusted any more

NOBODY = -1  # in place of an annotator's id


class Opinions:
    """One person's answer to each task.

    `current` is what the person says now. `trusted` is the first blind answer, or DISPUTED once
    another has been given: people recheck the answers that disagree with ours more often than
    the others, so corrections would flatter us.
    """

    def __init__(self, n: int, state: State, name: str) -> None:
        self._name = name
        self.current = stored(state, f"{name}_current", n, np.int32(OPEN))
        self.trusted = stored(state, f"{name}_trusted", n, np.int32(OPEN))
        self.by = stored(state, f"{name}_by", n, np.int64(NOBODY))
        self.asked = stored(state, f"{name}_asked", n, np.False_)
        self.corrected = stored(state, f"{name}_corrected", n, np.False_)

    def state(self) -> State:
        keys = ("current", "trusted", "by", "asked", "corrected")
        return {f"{self._name}_{key}": getattr(self, key) for key in keys}

    def record(self, rows: Ints, codes: Ints, by: Ints, blind: Mask, asked: Mask) -> None:
        """Take answers in order. `asked` tells for each whether we put the question."""
        columns = (column.tolist() for column in (rows, codes, by, blind, asked))
        for row, code, person, is_blind, is_asked in zip(*columns, strict=True):
            before, trusted = self.current[row], self.trusted[row]
            if code != before or person != NOBODY:
                self.by[row] = person
            if code == before:
                continue
            self.current[row], self.corrected[row] = code, before >= 0 and code >= 0
            if trusted == OPEN and code >= 0 and is_asked:
                self.trusted[row] = code if is_blind and before < 0 else DISPUTED
            elif trusted >= 0 and code != trusted:
                is_withdrawn_for_good = code == REMOVED and before != trusted
                if code >= 0 or is_withdrawn_for_good:
                    self.trusted[row] = DISPUTED

    def evidence(self) -> Ints:
        """The trusted answers that people stand by. Negative where there is none."""
        stands = (self.current == self.trusted) | (self.current == REMOVED)
        return np.where(stands, self.trusted, OPEN)


class Answers:
    """The first and second person's answers. The first decides whether a task is open."""

    def __init__(self, n: int, state: State) -> None:
        self.first = Opinions(n, state, "first")
        self.second = Opinions(n, state, "second")
        self.excluded = stored(state, "excluded", n, np.False_)  # given under older classes

    def __len__(self) -> int:
        return len(self.excluded)

    def state(self) -> State:
        return {**self.first.state(), **self.second.state(), "excluded": self.excluded}

    def record(self, rows: Ints, codes: Ints, by: Ints, blind: Mask) -> None:
        self.first.record(rows, codes, by, blind & ~self.excluded[rows], self.first.asked[rows])
        self.excluded[rows[codes == OPEN]] = False

    def record_second(self, rows: Ints, codes: Ints, by: Ints, blind: Mask) -> None:
        """With overlap, a question of ours reaches two people without being asked again."""
        is_same_person = (by != NOBODY) & (by == self.first.by[rows])
        asked = self.first.asked[rows] | self.second.asked[rows]
        blind = blind & ~is_same_person & ~self.excluded[rows]
        self.second.record(rows, codes, by, blind, asked)

    def exclude(self, rows: Ints) -> None:
        self.excluded[rows] = True
        for opinions in (self.first, self.second):
            opinions.trusted[rows[opinions.trusted[rows] >= 0]] = DISPUTED

    def evidence(self) -> Ints:
        """Two rows: the first and the second person's trusted answers."""
        return np.stack([self.first.evidence(), self.second.evidence()])

    @property
    def open(self) -> Mask:
        return self.first.current == OPEN

    @property
    def labelled(self) -> Mask:
        return self.first.current >= 0

    @property
    def lacks_second(self) -> Mask:
        return self.labelled & ~self.excluded & (self.second.current == OPEN)

    @property
    def awaits_second(self) -> Mask:
        return self.lacks_second & self.second.asked

    @property
    def count(self) -> int:
        """The answers that people have given, second opinions included."""
        return int(self.labelled.sum() + np.count_nonzero(self.second.current >= 0))

    def unseen(self, classes: int) -> Ints:
        """Those of the first `classes` that no task's first answer has."""
        counts = np.bincount(self.first.current[self.labelled], minlength=classes)
        return np.flatnonzero(counts[:classes] == 0)

    def rng(self, seed: int, draw: int) -> np.random.Generator:
        """Random numbers for one draw.

        They depend on the answers too: a second run with the same seed would otherwise
        toss the coins that chose the first run's tasks, and its draws would not be random.
        """
        return np.random.default_rng([seed, draw, zlib.crc32(self.first.current.tobytes())])
