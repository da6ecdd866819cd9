"""Tell handwritten 0s from 1s. Images need the extra: pip install ".[images]"."""

from simulated_team import label_project
from sklearn.datasets import load_digits

from hlq_ls_plugin.demo.projects import choices_config, png_uri

digits = load_digits(n_class=2)
label_project(
    "Noughts and ones",
    choices_config("Image", "image", "01"),
    [{"image": png_uri(255 - 15 * image)} for image in digits.images[:80]],
    [str(digit) for digit in digits.target[:80]],
    "--epsilon=0.25",  # loose, as the project is tiny
)
