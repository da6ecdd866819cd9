"""How well a run's classifier labels rows that the run never saw, beside scikit-learn's own.

python benchmarks/predict.py FILE.npz ...
"""

import argparse
import time
from pathlib import Path

import numpy as np
from cases import load
from sklearn.linear_model import LogisticRegression

from hlq_ls_plugin.labeling.classifier import Classifier
from hlq_ls_plugin.simulation.run import simulate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=12_500, help="four fifths go to the run")
    args = parser.parse_args()
    print("| Set | Ours | Its mean confidence | Logistic regression | Seconds to fit and predict |")
    for path in args.files:
        case = load(path)
        X, y = case.X[: args.rows].astype(np.float32), case.y[: args.rows]
        old, new = np.split(np.arange(len(y)), [4 * len(y) // 5])
        result = simulate(X[old], y[old])[1].result()
        began = time.perf_counter()
        ours = Classifier().fit(X[old], result.labels, result.by_human)
        chances = ours.predict_proba(X[new])
        seconds = time.perf_counter() - began
        right = np.mean(ours.classes_[chances.argmax(axis=1)] == y[new])
        scaled = X / X.std()
        plain = LogisticRegression(C=0.1, max_iter=300).fit(scaled[old], result.labels)
        shares = (right, chances.max(axis=1).mean(), plain.score(scaled[new], y[new]))
        print(f"| {path.stem} |", *(f"{share:.1%} |" for share in shares), f"{seconds:.1f} |")


if __name__ == "__main__":
    main()
