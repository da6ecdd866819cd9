"""No server: label a data set with few answers, and train a classifier on the result.

The data set's own labels stand in for the people who would answer.
"""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from hlq_ls_plugin import Labeler

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)

labeler = Labeler(X, classes=range(10), epsilon=0.05)
while not labeler.done:
    rows = labeler.ask()
    labeler.tell(rows, y[rows])
result = labeler.result()

print(f"Asked for {result.by_human.sum()} of {len(y)} labels. {result.certificate}")
for name, labels in {"these labels": result.labels, "all true labels": y}.items():
    print(f"Accuracy when trained on {name}: {SVC().fit(X, labels).score(X_test, y_test):.3f}")
