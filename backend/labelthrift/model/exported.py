"""A model as a folder of JSON and arrays. A folder of any release loads in every later one."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from joblib import cpu_count
from pydantic import TypeAdapter

from labelthrift.core.copies import copy_hash
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.tokens import UNUSED_PIPES, Tokenizer
from labelthrift.core.values import Task
from labelthrift.encoders.encoder import Encoder
from labelthrift.encoders.files import copy_encoder
from labelthrift.features.recipe import FEATURES_VERSION
from labelthrift.model.card import Provenance, write_card
from labelthrift.model.one_question import about_of_one_question
from labelthrift.model.public import Model
from labelthrift.model.trained import About, ProjectModel

FORMAT = 4
FIRST_WITH_FACETS = 3
# These are the files and folders of an export.
DESCRIPTION = "model.json"
WEIGHTS = "weights.npz"
TAGGER = "tagger"
ENCODER = "encoder"
# This has hashes of the texts that the model learned from, so that a test on them is noticed.
TRAINING_TEXTS = "training_texts.npz"
_ABOUT = TypeAdapter(About)


def load(folder: str | PathLike[str]) -> Model:
    """Load an exported model. It reads JSON and plain arrays, and runs nothing from the folder."""
    return Model(load_runnable(folder))


def load_runnable(folder: str | PathLike[str]) -> ProjectModel:
    """Load an exported model together with its own tokeniser and encoder."""
    path = Path(folder).resolve()
    try:
        stored = json.loads((path / DESCRIPTION).read_bytes())
        if stored["format"] > FORMAT:
            raise LabelthriftError(f"{folder} is from a newer labelthrift. Upgrade this one.")
        has_facets = stored["format"] >= FIRST_WITH_FACETS
        about = _ABOUT.validate_python(
            stored["about"] if has_facets else about_of_one_question(stored)
        )
        recipe = about.recipe
        if recipe.features_version != FEATURES_VERSION:
            raise LabelthriftError(
                f"{folder} needs version {recipe.features_version} of the features, and this "
                f"labelthrift makes version {FEATURES_VERSION}. Use the release that trained it."
            )
        model = ProjectModel.from_weights((path / WEIGHTS).read_bytes(), about)
        tagger = str((path / TAGGER).resolve(strict=True)) if recipe.tagger else None
    except (
        OSError,
        EOFError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        RecursionError,
        BadZipFile,
    ) as error:
        raise LabelthriftError(
            f"{folder} is not a whole exported model ({str(error).splitlines()[0]}). Give the "
            f"folder that holds {DESCRIPTION}, unpacked, or export the model again."
        ) from None
    encoder = Encoder(path / ENCODER, recipe.encoder, cpu_count()) if recipe.encoder else None
    return replace(
        model, tokenizer=Tokenizer(recipe.language, tagger, recipe.cuts), encoder=encoder
    )


def save(
    model: ProjectModel,
    folder: Path,
    provenance: Provenance,
    trained_on: Sequence[Task],
) -> None:
    """Export the model into a new or empty folder."""
    with writing_into(folder):
        check_empty(folder)
        folder.mkdir(parents=True, exist_ok=True)
        _write(model, folder)
        save_training_texts(folder, (task.text for task in trained_on))
        recipe = model.about.recipe
        questions = model.schema.questions
        encoder = recipe.encoder.name if recipe.encoder else None
        write_card(folder, "exported", questions, recipe.language, encoder, provenance, None)


def check_empty(folder: Path, apart_from: str = "") -> None:
    """Refuse a folder that holds anything but the entry `apart_from`."""
    with writing_into(folder):
        if folder.exists() and any(path.name != apart_from for path in folder.iterdir()):
            raise LabelthriftError(f"{folder} is not empty. Choose a new or empty folder.")


@contextmanager
def writing_into(folder: Path) -> Iterator[None]:
    """Turn a failure to write into advice."""
    try:
        yield
    except OSError as error:
        raise LabelthriftError(
            f"The model cannot be written to {folder}: {error.strerror}. Choose another folder."
        ) from None


def _write(model: ProjectModel, folder: Path) -> None:
    """Write the model's weights and description.

    The tagger and the encoder go with it, since any others would give other answers.
    """
    recipe = model.about.recipe
    if tagger := recipe.tokenizer().tagger:
        skipped = shutil.ignore_patterns(*UNUSED_PIPES)
        shutil.copytree(tagger, folder / TAGGER, ignore=skipped)
    if recipe.encoder:
        copy_encoder(recipe.encoder, folder / ENCODER)
    (folder / WEIGHTS).write_bytes(model.weights())
    description = {"format": FORMAT, "about": _ABOUT.dump_python(model.about, mode="json")}
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=2))


def save_training_texts(folder: Path, texts: Iterable[str]) -> None:
    """Save hashes of the texts that the model learned from, for `count_trained_on`."""
    np.savez(
        folder / TRAINING_TEXTS, hashes=np.unique(np.fromiter(map(copy_hash, texts), np.int64))
    )


def count_trained_on(folder: Path, texts: Iterable[str]) -> int | None:
    """Count the texts that the model has trained on.

    A copy counts too, whatever its spacing or letter case. None if the folder does not say.
    """
    if not (folder / TRAINING_TEXTS).is_file():
        return None
    trained_hashes = np.load(folder / TRAINING_TEXTS)["hashes"]
    return int(np.isin(np.fromiter(map(copy_hash, texts), np.int64), trained_hashes).sum())
