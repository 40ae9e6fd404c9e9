"""Train word vectors on your own text, for `setup.py --vectors FILE`. It needs gensim.

python -m benchmarks.train_vectors FILE.txt PATH... [--words N] [--width N]
"""

import argparse
import logging
import random
import sys

import numpy as np
from gensim.models import FastText

from bidaf.teaching.chunks import read_sections
from preprocess.tokens import tokenize

LENGTH = 4.0  # of every vector. GloVe's are about as long.
COMMON = 40_000  # words. Rarer ones are seen too seldom to have a good vector.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("paths", nargs="+", help="as for bidaf generate")
    parser.add_argument("--words", type=int, default=30_000, help="the commonest, to write")
    parser.add_argument("--width", type=int, default=100)
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO)

    texts = [
        [sys.intern(word.lower()) for word in tokenize(section.text).words]
        for section in read_sections(args.paths)
    ]
    random.Random(0).shuffle(texts)
    # Skip-gram with pieces of words (Bojanowski et al. 2017): in so little text, a rare word
    # has to learn from those spelled like it. One worker keeps the result the same each time.
    pieces = {"min_n": 4, "max_n": 5, "bucket": 300_000}
    model = FastText(
        texts, sg=1, vector_size=args.width, epochs=args.epochs, alpha=0.05, sample=1e-4,
        min_count=8, workers=1, **pieces,
    )  # fmt: skip

    words, table = model.wv.index_to_key[: args.words], model.wv.vectors[: args.words]
    # What all words share says nothing about any of them.
    table = table - model.wv.vectors[:COMMON].mean(axis=0)
    table *= LENGTH / np.linalg.norm(table, axis=1, keepdims=True)
    with open(args.file, "w", encoding="utf-8") as file:
        for word, row in zip(words, table.tolist(), strict=True):
            print(word, *(f"{value:.3f}" for value in row), file=file)


if __name__ == "__main__":
    main()
