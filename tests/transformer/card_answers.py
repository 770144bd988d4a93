"""Train on generated texts, and print what the card's own lines say about some hard texts."""

import json
import sys
from pathlib import Path
from random import Random
from unicodedata import normalize

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer
from labelthrift.transformer.plan import Example, Plan
from labelthrift.transformer.shipping import train_into
from tests.support.docs import blocks

NAMES = {"PER": ["José Núñez", "Zoë Hale", "Bo André"], "LOC": ["Málaga", "Bogotá", "São Paulo"]}
FILLERS = ["we met", "a day with", "and then 12", "news of"]
# Nothing like these words is trained on, so the model's answers depend on where its windows fall.
STRANGE = ["Quixotelandia", "서울", "İzmir", "co\u00adoperate", "🙂", "हिन्दी", " \n ", "Hale,"]
out = Path(sys.argv[1])
job = TaskType(sys.argv[3])
chance = Random(0)


def example(label):
    filler = chance.choice(FILLERS)
    name = chance.choice(NAMES[label])
    about = ((len(filler) + 1, len(filler) + 1 + len(name)),) if job is TaskType.SPANS else ()
    return Example(f"{filler} {name} today.", (Answer(about, label, "kind"),))


question = Question(job, (*NAMES,), exclusive=job is TaskType.CHOICES, name="kind")
examples = tuple(example(label) for label in [*NAMES] * 10)
train_into(out, "", lambda: Plan(question, "en", sys.argv[2], examples), lambda *_: None, print)

words = [*NAMES["PER"], *NAMES["LOC"], *FILLERS, *STRANGE]
texts = [normalize(form, "we met José Núñez and then 12 Bogotá today.") for form in ("NFC", "NFD")]
texts += [normalize(form, " ".join(chance.choices(words, k=400))) for form in ("NFC", "NFD") * 2]
texts.append("Zoë Hale, José Núñez, " * 40 + "Bogotá São Paulo " * 600)
(usage,) = blocks((out / "README.md").read_text(), "python")
card = {}
exec(usage.replace("PATH/TO/THIS/FOLDER", str(out)), card)
if job is TaskType.SPANS:
    found = [
        [(span["entity_group"], span["start"], span["end"]) for span in card["find"](text)]
        for text in texts
    ]
else:
    found = [[(card["classify"](text)[0]["label"],)] for text in texts]
print(json.dumps([texts, found]))
