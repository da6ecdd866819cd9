"""Sort made-up support messages by team. Text needs no set-up."""

from itertools import product

from simulated_team import label_project

from hlq_ls_plugin.demo.projects import choices_config

REQUESTS = {
    "billing": ["I was charged twice for", "Please send the invoice for", "Refund my payment for"],
    "delivery": ["The courier has lost", "When will you ship", "The parcel never came with"],
}
PRODUCTS = ["lamp", "desk", "kettle", "bicycle", "rug", "printer", "tent", "sofa", "radio", "coat"]

messages = {
    f"{request} {article} {item}.": team
    for team, requests in REQUESTS.items()
    for request, article, item in product(requests, ["my", "the new", "our second"], PRODUCTS)
}
label_project(
    "Support messages",
    choices_config("Text", "text", REQUESTS),
    [{"text": message} for message in messages],
    list(messages.values()),
    "--epsilon=0.2",  # loose, as the project is tiny
)
