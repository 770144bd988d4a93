"""The files that a project starts from. `ProjectStore.change_options` saves them."""

from sqlalchemy import select

from labelthrift.core.uploads import Upload
from labelthrift.service.store.database import Database
from labelthrift.service.store.tables import StoredUpload


def load_uploads(database: Database, project_id: int) -> list[Upload]:
    query = select(StoredUpload.content).filter_by(project_id=project_id)
    with database.transaction() as session:
        return list(session.scalars(query.order_by(StoredUpload.option)))


def uploads_fingerprint(database: Database, project_id: int) -> str:
    query = select(StoredUpload.digest).filter_by(project_id=project_id)
    with database.transaction() as session:
        return " ".join(session.scalars(query.order_by(StoredUpload.option)))
