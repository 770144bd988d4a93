"""What an LLM was sent, and how good it is beside our model."""

from collections.abc import Iterator

from pydantic import BaseModel

from labelthrift.evaluation.records import Estimate, Measurement
from labelthrift.findings import Finding, finding, say
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Project


class LlmStatus(BaseModel):
    """The keys are public. The counts are of all that was ever sent for the project."""

    model: str
    texts: int
    failed: int
    input_tokens: int
    output_tokens: int
    f1: Estimate | None


def llm_status(store: ProjectStore, project: Project, figures: Measurement) -> LlmStatus | None:
    if not project.options.llm:
        return None
    sources = figures.sources
    return LlmStatus(
        model=project.options.llm, f1=sources and sources.theirs, **store.llm_answers.usage()
    )


def source_findings(
    project: Project, figures: Measurement, llm: LlmStatus | None
) -> Iterator[Finding]:
    """Say what the LLM has cost, and which is best of the other model, ours, and both."""
    if llm:
        yield finding("llm-used", llm=llm, limit=project.options.llm_limit, hours=figures.hours)
        if llm.failed > llm.texts / 2:
            yield finding("llm-failing", llm=llm)
    if (sources := figures.sources) and (name := project.options.llm or project.options.learn_from):
        best = max(("both", "ours", "theirs"), key=lambda source: getattr(sources, source).value)
        verdict = say(f"best-{best}" if getattr(sources, best).value else "best-none")
        yield finding("sources", name=name, sources=sources, best=verdict)
