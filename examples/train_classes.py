"""Fine-tune a transformer on classes, after `labelthrift predict --out labels.jsonl`."""

from typing import Any

import transformers as tf
from datasets import load_dataset

base = "sentence-transformers/all-MiniLM-L6-v2"
data = load_dataset("json", data_files={"train": "labels.jsonl", "test": "labels.test.jsonl"})
data = data.filter(lambda row: row["label"] is not None)
names = sorted({*data["train"]["label"], *data["test"]["label"]})
tokenizer = tf.AutoTokenizer.from_pretrained(base)
model = tf.AutoModelForSequenceClassification.from_pretrained(base, id2label=dict(enumerate(names)))
collator = tf.DataCollatorWithPadding(tokenizer)


def prepared(row: dict[str, Any]) -> dict[str, Any]:
    return {**tokenizer(row["text"], truncation=True), "labels": names.index(row["label"])}


data = data.map(prepared, remove_columns=data["train"].column_names)
arguments = tf.TrainingArguments("trained", learning_rate=2e-4, num_train_epochs=4)
trainer = tf.Trainer(model, arguments, collator, data["train"], processing_class=tokenizer)
trainer.train()
trainer.save_model()
scores, truth, _ = trainer.predict(data["test"])
print("Accuracy:", (scores.argmax(-1) == truth)[truth >= 0].mean())
