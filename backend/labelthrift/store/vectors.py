"""A project's vectors in the database, and who is encoding which."""

import json
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import astuple
from importlib.metadata import version
from itertools import islice

from sqlalchemy import delete, func, select, update

from labelthrift.core.hashing import fingerprint
from labelthrift.core.values import Codes
from labelthrift.features.recipe import Recipe
from labelthrift.store.database import Database
from labelthrift.store.rows import ProjectRows, in_chunks
from labelthrift.store.tables import Project, StoredTask, StoredVectors

# A text that was claimed this long ago and is not encoded yet is taken from its killed worker.
CLAIM_SECONDS = 60
SPACY_VERSION = version("spacy")


class VectorStore(ProjectRows):
    def __init__(self, database: Database, project_id: int, recipe: Recipe) -> None:
        super().__init__(database, project_id)
        # Vectors belong to tokens or instances, so they depend on the tokeniser and the job too.
        # Only plain values count, since the names of our classes may change.
        encoder = recipe.encoder and astuple(recipe.encoder)
        tokens = recipe.language, astuple(recipe.cuts), SPACY_VERSION
        self.kind = fingerprint(json.dumps([encoder, tokens, recipe.job, recipe.jobs]))
        self._ours = {"project_id": project_id, "kind": self.kind}
        self._hashes = select(StoredVectors.text_hash).filter_by(**self._ours)

    def encoded(self) -> set[int]:
        """The hashes of the texts that have vectors."""
        return set(self.database.values(self._hashes.filter_by(claimed_at=None)))

    def count(self) -> int:
        """Count the texts that have vectors."""
        is_done = StoredVectors.claimed_at.is_(None)
        return self._count(StoredVectors, StoredVectors.kind == self.kind, is_done)

    def claim(self, hashes: Iterable[int], count: int) -> list[int]:
        """Take the first of these texts that nobody has encoded or is encoding."""
        now = time.time()
        is_abandoned = StoredVectors.claimed_at < now - CLAIM_SECONDS
        with self.database.transaction() as session:
            session.execute(delete(StoredVectors).filter_by(**self._ours).where(is_abandoned))
            taken = set(session.scalars(self._hashes.where(StoredVectors.claimed_at > 0)))
            free = islice((text for text in hashes if text not in taken), count)
            rows = [self._ours | {"text_hash": text, "claimed_at": now} for text in free]
            if not rows or session.get(Project, self.project_id) is None:  # it may have been purged
                return []
            new = self.database.insert_if_absent(StoredVectors).values(rows)
            return list(session.scalars(new.returning(StoredVectors.text_hash)))

    def save(self, codes: Mapping[int, Codes], claimed: bool = True) -> None:
        """Store vectors by their text's hash, unless the project was purged meanwhile."""
        with self.database.transaction() as session:
            # Only an unclaimed text needs a new row. If a claim's row is gone, nothing is written.
            may_add = not claimed and session.get(Project, self.project_id) is not None
            for text_hash, of_text in codes.items():
                key = self._ours | {"text_hash": text_hash}
                if may_add:
                    session.execute(self.database.insert_if_absent(StoredVectors), key)
                row = update(StoredVectors).filter_by(**key)
                session.execute(
                    row.values(claimed_at=None, items=len(of_text), codes=of_text.tobytes())
                )

    def read(self, hashes: Collection[int]) -> Iterator[tuple[int, int, bytes]]:
        """The hash, the number of items and the codes of those texts that are encoded."""
        query = self._hashes.add_columns(StoredVectors.items, StoredVectors.codes)
        return self._in_chunks(query.filter_by(claimed_at=None), StoredVectors.text_hash, hashes)

    def forget(self, hashes: Collection[int]) -> None:
        """Delete these texts' vectors, and all that were made in another way."""
        project = delete(StoredVectors).filter_by(project_id=self.project_id)
        self.database.write(
            project.where(StoredVectors.kind != self.kind),
            *(project.where(StoredVectors.text_hash.in_(chunk)) for chunk in in_chunks(hashes)),
        )


def count_encoded(database: Database, project_id: int) -> int:
    """Count the tasks that have vectors. Several of them may share a text."""
    encoded = select(StoredVectors.text_hash).filter_by(project_id=project_id, claimed_at=None)
    tasks = select(func.count()).where(
        StoredTask.project_id == project_id, StoredTask.text_hash.in_(encoded)
    )
    return int(database.value(tasks))
