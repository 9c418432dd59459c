"""Procrastinate's tables are migrated by our migrations, so those must keep up with it."""

import psycopg
from procrastinate.schema import SchemaManager

from app.store.database import connect, migrate
from scripts.formats import load_dump

QUEUE_SCHEMA = r"""
    SELECT indexdef FROM pg_indexes WHERE tablename LIKE 'procrastinate%'
    UNION SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgname LIKE 'procrastinate%'
    UNION SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default)
        FROM information_schema.columns WHERE table_name LIKE 'procrastinate%'
    UNION SELECT concat_ws(' ', typname, enumlabel)
        FROM pg_type LEFT JOIN pg_enum ON enumtypid = pg_type.oid
        WHERE typname LIKE 'procrastinate%'
    UNION SELECT regexp_replace(pg_get_functiondef(oid), '--[^\n]*|\s', '', 'g')
        FROM pg_proc WHERE proname LIKE 'procrastinate%'"""


def test_the_oldest_queue_migrates_to_the_schema_of_the_installed_procrastinate(new_database):
    """If this fails after an upgrade, add a migration like format 3's."""
    old, new = new_database(), new_database()
    load_dump("2", old)
    engine = connect(old)
    migrate(engine)
    engine.dispose()
    with psycopg.connect(old) as migrated, psycopg.connect(new) as installed:
        installed.execute(SchemaManager.get_schema())
        expected = set(installed.execute(QUEUE_SCHEMA))
        assert len(expected) > 50
        assert set(migrated.execute(QUEUE_SCHEMA)) == expected
