"""The rival: margin-based active learning on 5% of the tasks, then BARGAIN on the rest."""

import time

import numpy as np
from BARGAIN import BARGAIN_A
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge

from hlq_ls_plugin.labeling import normalised
from hlq_ls_plugin.simulation.run import Score, score

TRAINING_SHARE = 0.05
ROUNDS = 10


class Lookup:
    """Serves BARGAIN as both its proxy and its oracle, from arrays."""

    def __init__(self, guess: np.ndarray, margin: np.ndarray, truth: np.ndarray) -> None:
        self.guess, self.margin, self.truth = guess, margin, truth
        self.asked = np.zeros(len(truth), bool)
        self.calls = 0

    def reset(self) -> None:
        pass

    def get_preds_and_scores(self, rows, _records):
        return self.guess[rows], self.margin[rows]

    def get_pred(self, _records, rows):
        self.asked[rows] = True
        self.calls += 1
        return self.truth[rows]

    def is_answer_correct(self, rows, records, guesses):
        return self.get_pred(records, rows) == guesses


def run_rival(X: np.ndarray, truth: np.ndarray, epsilon: float, seed: int) -> Score:
    started, n = time.process_time(), len(truth)
    y = np.unique(truth, return_inverse=True)[1]
    gamma = 0.3 if X.shape[1] > 100 else 1.2
    kernel = Nystroem(gamma=gamma, n_components=min(n, 1000), random_state=seed)
    features = kernel.fit_transform(normalised(X)).astype(np.float32)
    batch = int(TRAINING_SHARE * n / ROUNDS)
    asked, margin = np.zeros(n, bool), np.random.default_rng(seed).random(n)
    for _ in range(ROUNDS):
        asked[np.argsort(np.where(asked, np.inf, margin))[:batch]] = True
        targets = np.eye(y.max() + 1, dtype=np.float32)[y[asked]]
        scores = Ridge(alpha=0.03).fit(features[asked], targets).predict(features)
        margin = np.diff(np.sort(scores, axis=1)[:, -2:])[:, 0]
    rest = Lookup(scores.argmax(axis=1)[~asked], margin[~asked], y[~asked])
    target = 1 - epsilon * n / len(rest.truth)
    certifier = BARGAIN_A(rest, rest, target=target, delta=0.05, verbose=False, seed=seed)
    labels = y.copy()
    labels[~asked] = certifier.process(np.arange(len(rest.truth)))
    human_labels = int(asked.sum() + rest.asked.sum())
    return score(y, labels, human_labels, ROUNDS + rest.calls, time.process_time() - started)
