"""Moderate made-up comments, of which one in twenty is spam, and prove that the spam is found."""

from itertools import product

from simulated_team import label_project

from hlq_ls_plugin.demo.projects import choices_config

TOPICS = ["soup", "garden", "bike", "camera", "novel", "puppy", "guitar", "tent", "quilt", "cake"]
FINE = ["I love this {}", "How long did the {} take", "My aunt has the same {}", "What a fine {}"]
ENDINGS = ["!", ".", ", truly.", ", thanks.", ", well done.", ". Greetings.", "?", " :)", ", wow."]
SPAM = ["Win cash now, click my link for a free {}", "Cheap pills and a {}, buy at my site"]

comments = {
    text.format(topic) + ending: "fine" for text, topic, ending in product(FINE, TOPICS, ENDINGS)
} | {text.format(topic): "spam" for text, topic in product(SPAM, TOPICS)}
label_project(
    "Comments",
    choices_config("Text", "text", ["fine", "spam"]),
    [{"text": comment} for comment in comments],
    list(comments.values()),
    "--epsilon=0.2",  # loose, as the project is tiny
    "--recall=spam=0.6",
)
