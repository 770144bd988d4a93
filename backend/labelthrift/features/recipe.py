"""How texts become features. A model carries its recipe, and runs on no other features."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version

from labelthrift.core.cuts import Cuts
from labelthrift.core.language import has_word_splitter, tokenised_as
from labelthrift.core.questions import Question, TaskType, first_job
from labelthrift.core.tokens import Tokenizer, installed_tagger, tagger_folder

# Stored models name this. To change a feature, raise it and keep the old features for them.
FEATURES_VERSION = 1


@dataclass(frozen=True)
class EncoderId:
    """A pretrained encoder, and all that decides its vectors. A new field needs a default."""

    name: str  # on the Hugging Face hub, or else the absolute path of a folder
    revision: str  # the hub's commit, or a hash of the folder's files
    weights: str  # the file that holds them
    # With these, we build a graph of our own that gives the mean from the first layer to the last.
    layers: tuple[int, int] | None = None
    output: str | None = None  # which of an ONNX file's outputs is used; None is the first
    tokenizer: tuple[str, ...] = ("tokenizer.json",)  # its files
    external_data: tuple[str, ...] = ()  # the files in which an ONNX file keeps its arrays
    window: int = 256  # it reads at most this many word pieces at once
    prefix: str = ""  # it was trained to see this before every text


@dataclass(frozen=True)
class Recipe:
    """All that decides the features of a text. It is stored, so a new field needs a default."""

    job: TaskType = TaskType.SPANS
    language: str = "en"
    tagger: str | None = None  # the spaCy model that gives part-of-speech tags
    tagger_version: str | None = None
    binary: bool = False  # a whole text is the words that it has, without weights, as in the paper
    features_version: int = FEATURES_VERSION
    encoder: EncoderId | None = None
    cuts: Cuts = field(default_factory=Cuts)
    jobs: tuple[TaskType, ...] = ()  # where the same tokens serve several jobs, all of those

    @classmethod
    def installed(cls, job: TaskType, language: str) -> "Recipe":
        """The recipe for a new model. Tagging is slow, so only the jobs that use tags get it."""
        tagger = installed_tagger(language) if job in (TaskType.SPANS, TaskType.TYPING) else None
        language = tokenised_as(language)
        cuts = Cuts(unspaced=not has_word_splitter(language), pairs=True, whole_emoji=True)
        return cls(job, language, tagger, tagger and version(tagger), cuts=cuts)

    @classmethod
    def of_questions(
        cls, questions: Sequence[Question], language: str, cuts: Cuts | None = None
    ) -> "Recipe":
        """The recipe for a new model of these questions.

        A question about marked spans has no features of its own until they are marked.
        """
        jobs = tuple(
            dict.fromkeys(question.job for question in questions if not question.marked_in)
        )
        recipes = [cls.installed(job, language) for job in jobs or [TaskType.CHOICES]]
        # All jobs share one tokeniser, which must tag if any of them needs tags.
        richest = max(recipes, key=lambda recipe: recipe.tagger is not None)
        several = jobs if len(jobs) > 1 else ()
        return replace(richest, job=first_job(questions), jobs=several, cuts=cuts or richest.cuts)

    @property
    def per_job(self) -> list["Recipe"]:
        """A recipe for each of the jobs that the same tokens serve."""
        return [replace(self, job=job) for job in self.jobs or [self.job]]

    def tokenizer(self) -> Tokenizer:
        folder = self.tagger and str(tagger_folder(self.tagger, self.tagger_version))
        return Tokenizer(self.language, folder, self.cuts)
