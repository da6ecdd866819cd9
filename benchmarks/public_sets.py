"""Builds the six hard benchmark sets from public data, as the files that labels.py reads.

    micromamba create -p data -c conda-forge --no-deps nltk_data
    apt-get download r-cran-mlbench r-cran-kernlab
    for package in r-cran-*.deb; do dpkg -x $package data; done
    python benchmarks/public_sets.py data FOLDER

| Set | Labelled by | Read from |
|---|---|---|
| polarity | Pang and Lee, 2005 (CC BY 4.0) | NLTK's `sentence_polarity` |
| subjectivity | Pang and Lee, 2004 (CC BY 4.0) | NLTK's `subjectivity` |
| question_types | Xin Li and Dan Roth | NLTK's `qc` |
| pros_cons | Bing Liu (CC BY 4.0) | NLTK's `pros_cons` |
| satellite | Ashwin Srinivasan, for UCI's Statlog | `Satellite` in R's mlbench |
| spambase | Hopkins, Reeber, Forman and Suermondt, for UCI | `spam` in R's kernlab |
"""

import argparse
import csv
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rdata

from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.text import text_encoder

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TEXTS = 15_000
QUESTION_TYPES = {
    "ABBR": "abbreviation",
    "DESC": "description",
    "ENTY": "entity",
    "HUM": "human",
    "LOC": "location",
    "NUM": "number",
}
# For each class, the file that holds one of its texts on each line.
CLASS_FILES = {
    "polarity": {"negative": "rt-polarity.neg", "positive": "rt-polarity.pos"},
    "subjectivity": {"objective": "plot.tok.gt9.5000", "subjective": "quote.tok.gt9.5000"},
    "pros_cons": {"cons": "IntegratedCons.txt", "pros": "IntegratedPros.txt"},
}
# R's name for the table, and its column of labels.
TABLES = {"satellite": ("Satellite", "classes"), "spambase": ("spam", "type")}
SETS = [*CLASS_FILES, "question_types", *TABLES]


def find(sources: Path, name: str) -> Path:
    if path := next(sources.rglob(name), None):
        return path
    raise SystemExit(f"{sources} holds no {name}. See --help for how to fetch it.")


def read_texts(sources: Path, name: str) -> list[tuple[str, str]]:
    """Each text of the set, with its label."""
    if name == "question_types":
        files = (find(sources, f"qc/{part}.txt") for part in ("train", "test"))
        lines = (line for file in files for line in file.read_text("latin-1").split("\n") if line)
        return [(line.split(" ", 1)[1], QUESTION_TYPES[line.split(":")[0]]) for line in lines]
    return [
        (text, label)
        for label, file in CLASS_FILES[name].items()
        for line in find(sources, file).read_text("utf-8").split("\n")
        if (text := re.sub(r"</?(Pros|Cons)>", "", line).strip())
    ]


def shuffled(rows: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)


def save(path: Path, vectors: np.ndarray, labels: np.ndarray) -> None:
    classes, y = np.unique(np.asarray(labels, str), return_inverse=True)
    np.savez_compressed(path, X=vectors.astype(np.float16), y=y.astype(np.int16), classes=classes)
    print(f"{path}: {len(y):,} rows, {len(classes)} classes")


def build_texts(sources: Path, name: str, folder: Path) -> None:
    rows = read_texts(sources, name)
    rows = [rows[index] for index in shuffled(len(rows))[:MAX_TEXTS]]
    with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    texts, labels = zip(*rows, strict=True)
    with TemporaryDirectory() as cache:
        vectors = embed(texts, text_encoder(MODEL), Cache(Path(cache))).vectors
    save(folder / f"{name}.npz", vectors, np.array(labels))


def build_table(sources: Path, name: str, folder: Path) -> None:
    title, label_column = TABLES[name]
    table = rdata.read_rda(find(sources, f"{title}.rda"), default_encoding="ascii")[title]
    table = table.iloc[shuffled(len(table))]
    numbers = table.drop(columns=label_column).to_numpy(float)
    standardised = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    save(folder / f"{name}.npz", standardised, table[label_column].to_numpy())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sources", type=Path, help="a folder with the public data, at any depth")
    parser.add_argument("folder", type=Path, help="where the sets are written")
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.sets:
        (build_table if name in TABLES else build_texts)(args.sources, name, args.folder)


if __name__ == "__main__":
    main()
