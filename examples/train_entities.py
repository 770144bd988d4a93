"""Fine-tune a transformer on entities, after `labelthrift predict --out labels.jsonl`."""

from itertools import pairwise
from typing import Any

import transformers as tf
from datasets import load_dataset

base = "sentence-transformers/all-MiniLM-L6-v2"
data = load_dataset("json", data_files={"train": "labels.jsonl", "test": "labels.test.jsonl"})
names = sorted({tag for part in data.values() for tags in part["ner_tags"] for tag in tags if tag})
tokenizer = tf.AutoTokenizer.from_pretrained(base)
model = tf.AutoModelForTokenClassification.from_pretrained(base, id2label=dict(enumerate(names)))
collator = tf.DataCollatorForTokenClassification(tokenizer)


def prepared(row: dict[str, Any]) -> dict[str, Any]:
    pieces = tokenizer(row["tokens"], is_split_into_words=True, truncation=True)
    words = pieces.word_ids()
    # Only a word's first piece has its tag. The loss ignores -100.
    firsts = [None if word == before else word for before, word in pairwise([None, *words])]
    tags = [None if word is None else row["ner_tags"][word] for word in firsts]
    return {**pieces, "labels": [names.index(tag) if tag else -100 for tag in tags]}


data = data.map(prepared, remove_columns=data["train"].column_names)
arguments = tf.TrainingArguments("trained", learning_rate=2e-4, num_train_epochs=4)
trainer = tf.Trainer(model, arguments, collator, data["train"], processing_class=tokenizer)
trainer.train()
trainer.save_model()
scores, truth, _ = trainer.predict(data["test"])
print("Accuracy:", (scores.argmax(-1) == truth)[truth >= 0].mean())
