"""The job that asks the project's LLM, a slice of time at once. No round waits for it."""

import time
from concurrent.futures import ThreadPoolExecutor

from more_itertools import chunked

from labelthrift.core.hashing import fingerprint
from labelthrift.core.values import Task
from labelthrift.features.hints import packed
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.live.asking import Asking, prompt_of
from labelthrift.live.project_ordering import same_project
from labelthrift.live.state import ProjectState
from labelthrift.llm.client import Llm, LlmError
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Job, LlmAnswer, Project

# After this long it gives way to other projects, and a round takes up the new answers.
SLICE_SECONDS = 20
AT_ONCE = 4
# With nothing to ask, it rests this long before it looks for new texts.
REST_SECONDS = 60


def run(settings: Settings, store: ProjectStore, begun: Job) -> None:
    """Ask about the most useful texts that have no answer, as far as the limit allows."""
    project = store.get()
    # Answers would change the labels that an audit has frozen.
    is_wanted = (
        project.link and project.options.llm and not (project.audit and not project.audit.stale)
    )
    state = ProjectState.loaded(store, settings.pool_cache(store.id)) if is_wanted else None
    before = store.llm_answers.usage()
    try:
        has_more = state and _ask(settings, project, state, begun)
    finally:
        # A crash may have kept the last answers from the workers, too.
        if begun.attempts > 1 or store.llm_answers.usage() != before:
            store.llm_answers.publish()
            store.wake()
    if has_more:
        jobs.carry_on(store.database, begun)
    else:
        jobs.finish(store.database, begun, REST_SECONDS)


def _ask(settings: Settings, project: Project, state: ProjectState, begun: Job) -> bool:
    """Ask for one slice of time. Returns whether more texts wait."""
    store = state.store
    with open_studio(settings) as studio:
        prompt = prompt_of(same_project(studio, store, project), project.questions)
    answers = store.llm_answers
    key = project.options.llm, fingerprint(prompt.instructions)
    is_waiting = answers.sent(*key)
    # Leave out passages that are no longer in their documents, since their text may be private.
    retired = store.mirror.retired()
    hashes = {task: text for task, text in state.window.text_hashes.items() if task not in retired}
    unanswered = {text for text in hashes.values() if is_waiting.get(text, True)}
    texts_left = project.options.llm_limit - answers.usage()["texts"]
    # At the limit, only texts that wait for a reply are sent again, since they are counted already.
    # If the limit was lowered below the count, nothing is sent.
    may_be_sent = unanswered if texts_left else unanswered & is_waiting.keys()
    if texts_left < 0 or not (prompt.questions and may_be_sent):
        return False
    asking = Asking(state, retired)
    llm = Llm(settings, project.options.llm, prompt)
    tasks = {hashes[task]: task for task in asking.in_order() if hashes.get(task) in unanswered}
    # Texts that wait for a reply come first, and those with an older prompt's answer last.
    hinted = {*state.plain_pool().hints.texts.tolist()}
    wanted = sorted(tasks, key=lambda text: (text not in is_waiting, text in hinted))

    def ask(task: Task) -> None:
        """Store each reply as it comes, so that a crash loses only the requests in flight."""
        text = hashes[task.id]
        try:
            reply = llm.label(task.text, asking.examples_for(task))
        except LlmError as error:
            if not error.may_be_charged:
                answers.save(*key, text, tries=LlmAnswer.tries - 1)
            raise
        # The text may have been edited since it was chosen.
        is_known = reply.answers is not None and task.content_hash == text
        hints = packed(reply.answers or ()) if is_known else None
        tokens = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
        answers.save(*key, text, answered_at=time.time(), hints=hints, **tokens)

    deadline = time.monotonic() + SLICE_SECONDS
    with ThreadPoolExecutor(AT_ONCE) as threads:
        for batch in chunked(wanted, AT_ONCE):
            claimed = answers.claim(*key, batch)
            # `submit` lets every request of a batch end, although another may fail.
            for future in [
                threads.submit(ask, task) for task in state.tasks([tasks[text] for text in claimed])
            ]:
                future.result()
            # Only now, so that a server which fails is asked ever more slowly.
            jobs.carry_on(store.database, begun)
            if len(claimed) < len(batch) or time.monotonic() > deadline:
                return True
    return False
