"""What int8 and the token limit cost in quality, against the same model in fp32 on torch."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import Any

from benchmarks.speed.peers import HISTORY_SHARE, write_split
from benchmarks.speed.scratch import manage, scratch_site, show

# Any device but plain "cpu" runs on torch.
VARIANTS: dict[str, dict[str, Any]] = {
    "Default (int8)": {},
    "fp32": {"DEVICE": "cpu:0"},
    "fp32, 256 tokens": {"DEVICE": "cpu:0", "MAX_TOKENS": 256},
}


def f1_of(rows: list[dict[str, Any]], answers: list[Any]) -> float:
    pairs = [({s.name for s in answer}, set(row["tags"])) for row, answer in zip(rows, answers, strict=True)]
    return (
        2 * sum(len(ours & true) for ours, true in pairs) / sum(len(ours) + len(true) for ours, true in pairs)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="A folder with questions.jsonl and tags.jsonl.")
    dataset = parser.parse_args().dataset.resolve()
    with scratch_site():
        from django.db import transaction
        from django.test import override_settings

        import tagger
        from benchmarks.speed.runs import sql
        from tagger.embeddings import loading
        from tagger.embeddings.embedder import as_questions
        from tagger.sources import Text, get_source
        from tagger.tagging.drafts import suggest_many
        from tagger.tagging.predictor import get_predictor

        work = Path(os.environ["PLATFORM_DATA_DIR"])
        rows = write_split(dataset, work)
        new = rows[int(HISTORY_SHARE * len(rows)) :]
        texts = [Text.of(row["title"], row["body"]) for row in new]
        manage("import_tags", work / "tags.jsonl")
        manage("import_questions", work / "history.jsonl")
        vectors = []
        for name, options in VARIANTS.items():
            loading._loaded.clear()
            sql("TRUNCATE tagger_modelversion, tagger_tagvector, tagger_questionvector")
            with override_settings(TAGGER=options):
                tagger.train()
                vectors.append(as_questions(get_predictor(get_source()).embedder.embed(texts)).vectors)
                labelled = f1_of(new, suggest_many(texts))
                with transaction.atomic():
                    sql("DELETE FROM tagger_assignment; DELETE FROM questions_question_tags")
                    tagger.train()
                    unlabelled = f1_of(new, suggest_many(texts))
                    transaction.set_rollback(True)
            show(name, f"F1 {unlabelled:.3f} with no labels, {labelled:.3f} with all")
        cosines = (vectors[0] * vectors[1]).sum(axis=1)
        show("Cosine of int8 to fp32", f"{cosines.mean():.4f} on average, {cosines.min():.4f} at worst")


if __name__ == "__main__":
    main()
