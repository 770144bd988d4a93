"""Put a project's row into a state that would take long to reach."""

from sqlalchemy import update

from labelthrift.service.store.tables import Project


def set_columns(store, wake=False, **columns):
    if wake:
        columns |= {"wanted": Project.wanted + 1, "retry_at": 0.0}
    with store.database.transaction() as session:
        session.execute(update(Project).filter_by(id=store.id).values(**columns))
