"""Turftopic's KeyNMF on a file of questions. Runs in an environment of its own, with turftopic and jieba."""

import importlib
import json
import sys
import time
from pathlib import Path


def main(questions: str, model: str, language: str, count: str) -> None:
    rows = map(json.loads, Path(questions).read_bytes().splitlines())
    texts = [f"{row['title']}\n{row['body']}".strip() for row in rows]
    options = {}
    if language == "zh":
        chinese = importlib.import_module("turftopic.vectorizers.chinese")
        # Its default, words in ten texts, halves its NMI on a thousand sentences.
        options["vectorizer"] = chinese.ChineseCountVectorizer(stop_words="chinese", min_df=2)
    topics = importlib.import_module("turftopic").KeyNMF(int(count), encoder=model, random_state=0, **options)
    started = time.perf_counter()
    groups = topics.fit_transform(texts).argmax(axis=1).tolist()
    print("\n" + json.dumps({"groups": groups, "fit_seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main(*sys.argv[1:])
