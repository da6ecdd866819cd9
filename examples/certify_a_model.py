"""No server: find which of a model's labels people must redo, and prove a bound on the rest.

The model is trained on a few of scikit-learn's digits. The data set's own labels stand in for the
people who would answer.
"""

from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from hlq_ls_plugin import Labeler

X_train, X, y_train, y = train_test_split(
    *load_digits(return_X_y=True), train_size=150, random_state=0
)
model = LogisticRegression(max_iter=1000).fit(X_train, y_train)
advice, scores = model.predict(X), model.predict_proba(X).max(axis=1)

# Without keep_advice, hlq would also correct labels itself. With None for X, it needs no content.
labeler = Labeler(X, range(10), advice=advice, advice_scores=scores, keep_advice=True)
while not labeler.done:
    rows = labeler.ask()
    labeler.tell(rows, y[rows])
result = labeler.result()

(adviser,) = labeler.advisers()
print(f"Asked for {result.by_human.sum()} of {len(y)} labels. {result.certificate}")
print(f"Really wrong: {(advice != y).mean():.1%} before, {(result.labels != y).mean():.1%} now.")
print(f"The model's accuracy is about {adviser.accuracy.low:.1%} to {adviser.accuracy.high:.1%}.")
for mistake in adviser.mistakes[:3]:
    print(f"It said {mistake.advised} where people said {mistake.answered}: {mistake.count} times.")
