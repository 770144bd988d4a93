"""A project's vectors in the database, and who is encoding which."""

import json
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import astuple
from importlib.metadata import version
from itertools import islice

from sqlalchemy import and_, delete, func, select, update

from labelthrift.core.hashing import fingerprint
from labelthrift.core.values import Codes
from labelthrift.engine.features.recipe import Recipe
from labelthrift.service.store.database import Database
from labelthrift.service.store.mirror import in_chunks
from labelthrift.service.store.tables import Project, StoredTask, StoredVectors

# A text that was claimed this long ago and is not encoded yet is taken from its killed worker.
CLAIM_SECONDS = 60
SPACY_VERSION = version("spacy")


class VectorStore:
    def __init__(self, database: Database, project_id: int, recipe: Recipe) -> None:
        self.database, self.project_id = database, project_id
        # Vectors belong to tokens or instances, so they depend on the tokeniser and the job too.
        # Only plain values count, since the names of our classes may change.
        encoder = recipe.encoder and astuple(recipe.encoder)
        tokens = recipe.language, astuple(recipe.cuts), SPACY_VERSION
        self.kind = fingerprint(json.dumps([encoder, tokens, recipe.job, recipe.jobs]))
        self._ours = and_(StoredVectors.project_id == project_id, StoredVectors.kind == self.kind)
        self._done = and_(self._ours, StoredVectors.claimed_at.is_(None))

    def encoded(self) -> set[int]:
        """The hashes of the texts that have vectors."""
        with self.database.transaction() as session:
            return set(session.scalars(select(StoredVectors.text_hash).where(self._done)))

    def count(self) -> int:
        with self.database.transaction() as session:
            return session.execute(select(func.count()).where(self._done)).scalar_one()

    def claim(self, hashes: Iterable[int], count: int) -> list[int]:
        """The first of these texts that nobody has encoded or is encoding. They are now ours."""
        now, claims = time.time(), and_(self._ours, StoredVectors.claimed_at > 0)
        with self.database.transaction() as session:
            session.execute(
                delete(StoredVectors).where(
                    self._ours, StoredVectors.claimed_at < now - CLAIM_SECONDS
                )
            )
            taken = set(session.scalars(select(StoredVectors.text_hash).where(claims)))
            free = islice((each for each in hashes if each not in taken), count)
            rows = [self._key(each) | {"claimed_at": now} for each in free]
            if not rows or session.get(Project, self.project_id) is None:  # it may have been purged
                return []
            new = self.database.insert_if_absent(StoredVectors).values(rows)
            return list(session.scalars(new.returning(StoredVectors.text_hash)))

    def save(self, codes: Mapping[int, Codes], claimed: bool = True) -> None:
        """Store vectors by their text's hash, unless the project was purged meanwhile."""
        with self.database.transaction() as session:
            may_add = not claimed and session.get(Project, self.project_id) is not None
            for each, own in codes.items():
                if may_add:
                    session.execute(self.database.insert_if_absent(StoredVectors), self._key(each))
                row = update(StoredVectors).filter_by(**self._key(each))
                session.execute(row.values(claimed_at=None, items=len(own), codes=own.tobytes()))

    def read(self, hashes: Collection[int]) -> Iterator[tuple[int, int, bytes]]:
        """The hash, the number of items and the codes of those that are encoded."""
        query = select(StoredVectors.text_hash, StoredVectors.items, StoredVectors.codes)
        for some in in_chunks(hashes):
            with self.database.transaction() as session:
                rows = session.execute(query.where(self._done, StoredVectors.text_hash.in_(some)))
                yield from ((each, items, codes or b"") for each, items, codes in rows)

    def forget(self, hashes: Collection[int]) -> None:
        """These texts' vectors, and all that were made in another way."""
        project = delete(StoredVectors).filter_by(project_id=self.project_id)
        with self.database.transaction() as session:
            session.execute(project.where(StoredVectors.kind != self.kind))
            for some in in_chunks(hashes):
                session.execute(project.where(StoredVectors.text_hash.in_(some)))

    def _key(self, text_hash: int) -> dict[str, object]:
        return {"project_id": self.project_id, "kind": self.kind, "text_hash": text_hash}


def count_encoded(database: Database, project_id: int) -> int:
    """Tasks, of which several may share a text."""
    done = select(StoredVectors.text_hash).filter_by(project_id=project_id, claimed_at=None)
    tasks = select(func.count()).where(
        StoredTask.project_id == project_id, StoredTask.text_hash.in_(done)
    )
    with database.transaction() as session:
        return session.execute(tasks).scalar_one()
