"""Alembic runs this file to migrate the connection that it was given."""

from alembic import context

from tareweight.store.migrations.upgrade import store_format

context.configure(connection=context.config.attributes["connection"], version_table=store_format.name)
context.run_migrations()
