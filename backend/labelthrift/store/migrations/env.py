"""Run the migrations on the connection that `Database.migrated` hands over."""

from alembic import context

from labelthrift.store.database import VERSION_TABLE

# Our own name for the version table, in case the database is shared with another Alembic user.
context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
