"""A model as a folder of JSON and arrays. A folder of any release loads in every later one."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

from pydantic import BaseModel

from labelthrift.core.cuts import Cuts
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Extent, Job, Task
from labelthrift.encoders.encoder import Encoder
from labelthrift.encoders.files import copy_encoder
from labelthrift.engine.features.recipe import FEATURES_VERSION, EncoderId, Recipe
from labelthrift.labelstudio.config import Schema
from labelthrift.labelstudio.task_data import UNSTORABLE
from labelthrift.model.trained import About, Prediction, ProjectModel

__all__ = ["Model", "Prediction", "load", "save"]

# A model with an encoder is of format 2. Any other is still of format 1, which older releases read.
FORMAT = 2
DESCRIPTION, WEIGHTS, TAGGER, ENCODER = "model.json", "weights.npz", "tagger", "encoder"
UNUSED_PIPES = ("parser", "ner", "lemmatizer", "senter")


class _Description(BaseModel):
    format: int
    features_version: int
    question: Schema
    language: str
    tagger: str | None
    trained_on: str
    learner: str | None = None  # the first exports name none, and are from "crf" or "svm"
    encoder: EncoderId | None = None
    cuts: Cuts = Cuts()


@dataclass(frozen=True)
class Model:
    _trained: ProjectModel
    _tokenizer: Tokenizer
    _encoder: Encoder | None = None

    @property
    def job(self) -> str:
        return self._trained.schema.job.value

    @property
    def labels(self) -> tuple[str, ...]:
        return self._trained.schema.labels

    def predict(
        self, texts: Iterable[str], given: Iterable[Iterable[Sequence[int]]] | None = None
    ) -> list[Prediction]:
        """A prediction per text. Typing and relations need each text's (start, end) in `given`."""
        if isinstance(texts, str):
            raise LabelthriftError("predict() takes a list of texts. Write predict([text]).")
        clean = [UNSTORABLE.sub("\ufffd", text) for text in texts]
        spans = list(given) if given is not None else []
        if not self._trained.schema.job.spans_per_instance:
            spans = [()] * len(clean)
        elif len(spans) != len(clean):
            raise LabelthriftError(
                f"A {self.job} model needs `given`: a list of (start, end) for each of the texts."
            )
        tasks = [Task(at, text, _extents(spans[at], text)) for at, text in enumerate(clean)]
        return self._trained.predict(self._trained.features(tasks, self._tokenizer, self._encoder))


def load(folder: str | PathLike[str]) -> Model:
    """Reads JSON and plain arrays, and runs nothing that the folder holds."""
    path = Path(folder).resolve()
    try:
        about = _Description.model_validate_json((path / DESCRIPTION).read_bytes())
        if about.format > FORMAT or about.features_version > FEATURES_VERSION:
            raise LabelthriftError(f"{folder} is from a newer labelthrift. Upgrade this one.")
        job, version = about.question.job, about.features_version
        recipe = Recipe(
            job, about.language, about.tagger, features_version=version, encoder=about.encoder
        )
        learner = about.learner or ("crf" if job is Job.SPANS else "svm")
        facts = About(learner, recipe, about.question, about.trained_on)
        model = ProjectModel.from_weights((path / WEIGHTS).read_bytes(), facts)
        tagger = str((path / TAGGER).resolve(strict=True)) if about.tagger else None
    except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
        raise LabelthriftError(
            f"{folder} is not a whole exported model ({str(error).splitlines()[0]}). Give the "
            f"folder that holds {DESCRIPTION}, unpacked, or export the model again."
        ) from None
    encoder = (
        Encoder(path / ENCODER, about.encoder.weights, os.cpu_count() or 1)
        if about.encoder
        else None
    )
    return Model(model, Tokenizer(about.language, tagger, about.cuts), encoder)


def save(model: ProjectModel, folder: Path) -> None:
    """The tagger and the encoder go with it, since any others would give other answers."""
    recipe = model.about.recipe
    if tagger := recipe.tokenizer().tagger:
        skipped = shutil.ignore_patterns(*UNUSED_PIPES)
        shutil.copytree(tagger, folder / TAGGER, ignore=skipped)
    if recipe.encoder:
        copy_encoder(recipe.encoder, folder / ENCODER)
    (folder / WEIGHTS).write_bytes(model.weights())
    (folder / "README.md").write_bytes(files(__package__).joinpath("README.md").read_bytes())
    about = _Description(
        format=FORMAT if recipe.encoder else 1,
        encoder=recipe.encoder,
        cuts=recipe.cuts,
        features_version=recipe.features_version,
        question=model.schema,
        language=recipe.language,
        tagger=recipe.tagger,
        trained_on=model.about.trained_on,
        learner=model.about.learner,
    )
    (folder / DESCRIPTION).write_text(
        about.model_dump_json(indent=2, by_alias=True), encoding="utf-8"
    )


def _extents(spans: Iterable[Sequence[int]], text: str) -> tuple[Extent, ...]:
    extents = sorted({(span[0], span[1]) for span in spans})
    for start, end in extents:
        if not (0 <= start < end <= len(text) and text[start:end].strip()):
            raise LabelthriftError(
                f"The given span ({start}, {end}) covers no word of its text of {len(text)} "
                "characters. Give offsets in characters, from 0."
            )
    return tuple(extents)
