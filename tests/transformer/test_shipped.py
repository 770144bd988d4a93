"""What users run is what was scored, from a base that reads the texts as it was meant to."""

import json
import tomllib
from unicodedata import normalize

import pytest
from packaging.requirements import Requirement
from tokenizers import Tokenizer

from labelthrift.core.values import Task
from labelthrift.transformer.running import Transformer
from tests.support.docs import SCRIPTS
from tests.support.pytorch import ROOT

LOAD_BASE = """
import sys
from labelthrift.core.questions import Question, TaskType
from labelthrift.transformer.training import load_base

tokenizer, _ = load_base(sys.argv[1], Question(TaskType.SPANS, ("A",)))
tokenizer.save_pretrained("trained")
"""


@pytest.mark.parametrize("job", ["spans", pytest.param("choices", marks=pytest.mark.slow)])
def test_the_cards_lines_give_the_answers_that_are_scored(with_torch, tiny_base, tmp_path, job):
    printed = with_torch("tests/transformer/card_answers.py", tmp_path, tiny_base, job).stdout
    texts, by_card = json.loads(printed.splitlines()[-1])
    scored = Transformer(tmp_path).answers([Task(0, text) for text in texts])
    assert by_card == [
        [[answer.label, *sum(answer.about, ())] for answer in answers] for answers in scored
    ]
    if job == "spans":
        for text, spans in zip(texts[:2], by_card, strict=False):
            quotes = [normalize("NFC", text[start:end]) for _, start, end in spans]
            assert quotes == ["José Núñez", "Bogotá"]
    else:
        assert by_card[-1] == [["LOC"]]


@pytest.mark.parametrize("word", ["Paris", pytest.param("paris", marks=pytest.mark.slow)])
def test_a_bare_vocabulary_tells_whether_case_is_kept(with_torch, tiny_base, tmp_path, word):
    (base := tmp_path / "base").mkdir()
    for name in ("model.safetensors", "config.json"):
        (base / name).symlink_to(tiny_base / name)
    (base / "vocab.txt").write_text(f"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n{word}\n")
    recipe = (SCRIPTS / "convert_encoder.py").read_text()
    recipe = recipe.replace("emilyalsentzer/Bio_ClinicalBERT", str(base))
    with_torch("-c", recipe + LOAD_BASE, base, cwd=tmp_path)
    for folder in ("clinical", "trained"):
        tokenizer = Tokenizer.from_file(str(tmp_path / folder / "tokenizer.json"))
        assert tokenizer.encode("Paris", add_special_tokens=False).tokens == [word]


def test_the_extra_asks_for_the_pytorch_that_transformers_needs(with_torch):
    def floors(requirements):
        parsed = map(Requirement, requirements)
        return [
            tuple(map(int, limit.version.split(".")))
            for requirement in parsed
            for limit in requirement.specifier
            if (requirement.name, limit.operator) == ("torch", ">=")
        ]

    listing = "from importlib.metadata import requires; print(*requires('transformers'), sep='\\n')"
    needed = floors(with_torch("-c", listing).stdout.splitlines())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert floors(project["optional-dependencies"]["torch"])[0] >= max(needed)
