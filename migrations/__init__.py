"""Alembic migrations. `app.store.database.migrate` runs them at every start."""
