"""Run the migrations on the connection that `Database.migrated` hands over."""

from alembic import context

# Our own name for the version table, in case the database is shared with another Alembic user.
context.configure(
    connection=context.config.attributes["connection"], version_table="labelthrift_version"
)
with context.begin_transaction():
    context.run_migrations()
