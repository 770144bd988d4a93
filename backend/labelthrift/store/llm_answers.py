"""What an LLM was sent and has answered, and the limit on that."""

import time
from collections.abc import Collection, Sequence
from math import inf

from sqlalchemy import func, select, update

from labelthrift.features.hints import Hints
from labelthrift.store.rows import ProjectRows
from labelthrift.store.tables import LlmAnswer, Project

# A text is given up after this many requests that got no reply, or that a crash cut short.
MOST_TRIES = 2
# The server refused every request for such a text, perhaps for a mistyped model. So its place under
# the limit passes on to the next model or prompt.
IS_UNPAID = LlmAnswer.tries == 0


class LlmAnswers(ProjectRows):
    def hints(self, text_hashes: Collection[int]) -> Hints | None:
        """Load the LLM's latest answers about these texts. None if the project has no LLM.

        Answers that came after an audit froze the labels wait until it has lapsed.
        """
        project = self.database.value(select(Project).filter_by(id=self.project_id))
        if not (project and project.options.llm):
            return None
        audit = project.audit
        query = self._select(LlmAnswer.text_hash, LlmAnswer.hints).filter_by(
            model=project.options.llm
        )
        until = audit.frozen_at if audit and not audit.stale else inf
        query = query.where(LlmAnswer.hints.is_not(None), LlmAnswer.answered_at <= until)
        return Hints.of(
            dict(
                self._in_chunks(
                    query.order_by(LlmAnswer.answered_at), LlmAnswer.text_hash, text_hashes
                )
            )
        )

    def usage(self) -> dict[str, int]:
        """Count the texts that were sent, those without a usable reply, and the tokens."""
        columns = {
            "texts": func.count(LlmAnswer.tries),
            "failed": func.count(LlmAnswer.answered_at) - func.count(LlmAnswer.hints),
            "input_tokens": func.sum(LlmAnswer.input_tokens),
            "output_tokens": func.sum(LlmAnswer.output_tokens),
        }
        (totals,) = self.database.rows(self._select(*columns.values()))
        return {name: int(total or 0) for name, total in zip(columns, totals, strict=True)}

    def sent(self, model: str, prompt: str) -> dict[int, bool]:
        """Say of each text that the limit has already counted whether it waits for a reply."""
        query = self._select(LlmAnswer.text_hash, LlmAnswer.answered_at.is_(None))
        is_counted = ((LlmAnswer.model == model) & (LlmAnswer.prompt == prompt)) | IS_UNPAID
        # Where a text has both kinds of row, the paid one comes last and so decides.
        return dict(self.database.rows(query.where(is_counted).order_by(LlmAnswer.tries)))

    def claim(self, model: str, prompt: str, text_hashes: Sequence[int]) -> list[int]:
        """Record that these texts are about to be sent, and give those that may be.

        The options are read in the same transaction, so the limit holds as it is now.
        """
        claimed = []
        with self.locked() as (session, project):
            if project.options.llm != model or project.link is None:
                return []
            left = (
                project.options.llm_limit
                - session.scalars(self._select(func.count(LlmAnswer.tries))).one()
            )
            for text_hash in text_hashes:
                key = {
                    "project_id": self.project_id,
                    "text_hash": text_hash,
                    "model": model,
                    "prompt": prompt,
                }
                row = session.get(LlmAnswer, key)
                unpaid = self._select(LlmAnswer).filter_by(text_hash=text_hash).where(IS_UNPAID)
                if row is None and (refused := session.scalar(unpaid)):
                    session.delete(refused)
                    left += 1
                if row is None and left > 0:
                    left -= 1
                    session.add(row := LlmAnswer(**key, tries=0))
                if row and row.tries >= MOST_TRIES:
                    row.answered_at = time.time()
                elif row:
                    row.tries += 1
                    claimed.append(text_hash)
        return claimed

    def save(self, model: str, prompt: str, text_hash: int, /, **columns: object) -> None:
        """Set these columns of a claimed text's row."""
        key = {
            "project_id": self.project_id,
            "text_hash": text_hash,
            "model": model,
            "prompt": prompt,
        }
        self.database.write(update(LlmAnswer).filter_by(**key).values(columns))

    def publish(self) -> None:
        """Tell the workers that the project's hints have changed."""
        with self.database.transaction() as session:
            self._advance(session, Project.tasks_version)
