"""The files that a project starts from. `ProjectStore.change_options` saves them."""

from sqlalchemy import select

from labelthrift.core.uploads import Upload
from labelthrift.service.store.database import Database
from labelthrift.service.store.tables import StoredUpload


def load_uploads(database: Database, project_id: int) -> tuple[list[Upload], str]:
    """With a fingerprint of them."""
    query = select(StoredUpload).filter_by(project_id=project_id).order_by(StoredUpload.option)
    with database.transaction() as session:
        rows = list(session.scalars(query))
    return [each.content for each in rows], " ".join(each.digest for each in rows)
