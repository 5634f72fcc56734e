"""Alembic's entry point. The catalog passes in a connection whose transaction it commits itself."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
