"""What people have said about each task."""

import zlib

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask, State, padded

OPEN = -1  # no answer
UNRESOLVED = -2  # people saw the task and could not settle it
REMOVED = -3  # no longer part of the project
DISPUTED = -4  # as evidence: people have given it more than one label


class Answers:
    """Two views of the answers, as class indices or the negative codes above.

    `current` is what people say now, and goes into the result. `evidence` is what audits
    use. It never forgets an answer, because people recheck the labels that disagree with
    ours more often than the others, and so corrections would flatter us.
    """

    def __init__(self, n: int, state: State) -> None:
        none = np.empty(0, np.int32)
        self.current = padded(state.get("current", none), n, OPEN)
        self.evidence = padded(state.get("evidence", none), n, OPEN)

    def state(self) -> State:
        return {"current": self.current, "evidence": self.evidence}

    def record(self, rows: Ints, codes: Ints) -> None:
        for row, code in zip(rows.tolist(), codes.tolist(), strict=True):
            self.current[row] = code
            if code >= 0:
                self.evidence[row] = code if self.evidence[row] in (OPEN, code) else DISPUTED

    @property
    def open(self) -> Mask:
        return self.current == OPEN

    @property
    def labelled(self) -> Mask:
        return self.current >= 0

    @property
    def tasks(self) -> int:
        return int(np.count_nonzero(self.current != REMOVED))

    def rng(self, seed: int, draw: int) -> np.random.Generator:
        """Random numbers for one draw.

        They depend on the answers too: a second run with the same seed would otherwise
        toss the coins that chose the first run's tasks, and its draws would not be random.
        """
        return np.random.default_rng([seed, draw, zlib.crc32(self.evidence.tobytes())])
