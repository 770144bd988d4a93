"""Do the labels that the default buys also train somebody else's model well? It needs PyTorch."""

import random
import re
from statistics import fmean

import numpy as np

from benchmarks.corpora import Corpora
from benchmarks.defaults import PLAIN, datasets, runs_of
from benchmarks.kept import kept
from benchmarks.tables import markdown
from labelthrift.core import bio
from labelthrift.offline.files.dataset import Dataset

# The smallest cased transformer would take six times as long. This one is uncased.
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CORPORA, MINUTES, SEEDS = ("wikigold", "politics"), (30, 60), 1
EPOCHS, BATCH, LEARNING_RATE, HEAD_RATE = 8, 4, 2e-4, 5e-3

IGNORED = -100


def measure(corpora: Corpora) -> str:
    rows = []
    for name in CORPORA:
        for minutes in MINUTES:
            f1s = [
                [_f1(corpora, name, order, minutes, seed) for seed in range(SEEDS)]
                for order in ("random", "coverage")
            ]
            rows.append(
                (
                    name,
                    minutes,
                    *(f"{fmean(it):.3f}" for it in f1s),
                )
            )
    return markdown(("Corpus", "Minutes", "F1, random labels", "F1, the default's labels"), rows)


def _f1(corpora: Corpora, name: str, strategy: str, minutes: int, seed: int) -> float:
    def compute() -> float:
        train, test = datasets(corpora, name)
        run = runs_of(corpora, name, PLAIN, strategy)[seed]
        count = np.interp(
            60 * minutes, *zip(*((it.seconds, it.labels) for it in run.curve), strict=True)
        )
        return fine_tuned_f1(train, run.selected[: int(count)], test, seed)

    return kept(f"fine-tuned {name} {strategy} {minutes} {seed}", compute)


def fine_tuned_f1(train: Dataset, tasks: list[int], test: Dataset, seed: int) -> float:
    import torch
    import transformers

    transformers.set_seed(seed)
    labels = sorted({span.label for each in train.annotations for span in each.spans})
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        MODEL, num_labels=len(bio.names(labels))
    )

    def batches(dataset: Dataset, ids: list[int]) -> list[dict]:
        """Each word's tag is on its first piece."""
        gold, found = dataset.gold, []
        ids = sorted(ids, key=lambda task: len(dataset.texts[task]))
        for some in (ids[first : first + BATCH] for first in range(0, len(ids), BATCH)):
            words = [list(re.finditer(r"\S+", dataset.texts[task])) for task in some]
            texts = [[word[0] for word in own] for own in words]
            batch = tokenizer(texts, is_split_into_words=True, padding=True, return_tensors="pt")
            batch["labels"] = torch.full_like(batch["input_ids"], IGNORED)
            for row, task in enumerate(some):
                tags, _ = bio.encode(
                    gold[task].spans, *np.array([it.span() for it in words[row]]).T, labels
                )
                for word, tag in enumerate(tags.tolist()):
                    if pieces := batch.word_to_tokens(row, word):
                        batch["labels"][row, pieces.start] = tag
            found.append(batch)
        return found

    training_set = batches(train, tasks)
    groups = [
        {"params": model.base_model.parameters()},
        {"params": model.classifier.parameters(), "lr": HEAD_RATE},
    ]
    optimiser, steps = (
        torch.optim.AdamW(groups, LEARNING_RATE, fused=True),
        EPOCHS * len(training_set),
    )
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
    model.base_model.embeddings.requires_grad_(False)
    model.train()
    for _ in range(EPOCHS):
        for batch in random.sample(training_set, len(training_set)):
            model(**batch).loss.backward()
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()

    model.eval()
    right = total = 0
    with torch.inference_mode():
        for batch in batches(test, list(test.texts)):
            firsts = batch["labels"] != IGNORED
            rows = firsts.nonzero()[:, 0].numpy()
            tags = batch["labels"], model(**batch).logits.argmax(-1)
            marked, found = (set(bio.entities(each[firsts].numpy(), rows)) for each in tags)
            right, total = right + len(marked & found), total + len(marked) + len(found)
    return 2 * right / total
