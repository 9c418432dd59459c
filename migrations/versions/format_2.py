"""Format 2: doors, groups, roles, the event log, background jobs, and sketches of the vectors."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from procrastinate.schema import SchemaManager

revision = "2"
down_revision = "1"

TABLES = """
ALTER TABLE site
    ADD uid uuid NOT NULL DEFAULT gen_random_uuid(),
    ADD secrets bytea,
    ADD time_zone text,
    ADD event_retention_days integer NOT NULL DEFAULT 365,
    ADD visitor_retention_days integer NOT NULL DEFAULT 30,
    ADD head_seq bigint NOT NULL DEFAULT 0,
    ADD head_mac bytea NOT NULL DEFAULT '';

ALTER TABLE people
    ADD visitor boolean NOT NULL DEFAULT false,
    ADD valid_from timestamptz,
    ADD valid_until timestamptz,
    ADD consent_withdrawn_at timestamptz;
CREATE INDEX people_visitors_idx ON people (id) WHERE visitor;
ALTER TABLE samples ADD hand text;

CREATE TABLE calibrations (
    id uuid PRIMARY KEY,
    version text NOT NULL,
    people integer NOT NULL,
    loosened boolean NOT NULL,
    curves jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

ALTER TABLE pipelines
    DROP CONSTRAINT pipelines_modality_key,
    ADD active boolean NOT NULL DEFAULT true,
    ADD calibration_id uuid REFERENCES calibrations,
    ADD size integer NOT NULL DEFAULT 0,
    ADD generation bigint NOT NULL DEFAULT 0;
ALTER TABLE pipelines ALTER active DROP DEFAULT;
CREATE UNIQUE INDEX pipelines_role_idx ON pipelines (modality, active);
-- Format 1 held only copies of shipped calibrations, and each start makes those again.
UPDATE pipelines SET calibration = NULL,
    size = (SELECT count(*) FROM templates WHERE version = pipelines.version);

ALTER TABLE templates ADD slot integer;
CREATE UNIQUE INDEX templates_slot_idx ON templates (version, slot);
CREATE TABLE sketches (
    version text REFERENCES pipelines ON DELETE CASCADE,
    block integer,
    places bytea NOT NULL,
    signs bytea NOT NULL,
    PRIMARY KEY (version, block)
);
ALTER TABLE sketches ALTER places SET STORAGE PLAIN, ALTER signs SET STORAGE PLAIN;

CREATE TABLE doors (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    mode text NOT NULL,
    everyone boolean NOT NULL,
    risk double precision,
    cropped boolean NOT NULL,
    mirrored boolean NOT NULL,
    matcher text NOT NULL,
    rankings boolean NOT NULL,
    max_failures integer NOT NULL,
    slowed_interval_s integer NOT NULL,
    max_claim_failures integer NOT NULL,
    failures timestamptz[] NOT NULL DEFAULT '{}',
    last_try_at timestamptz,
    last_seen_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE groups (
    id uuid PRIMARY KEY,
    name text NOT NULL UNIQUE,
    hours jsonb,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE group_doors (
    group_id uuid REFERENCES groups ON DELETE CASCADE,
    door_id uuid REFERENCES doors ON DELETE CASCADE,
    PRIMARY KEY (group_id, door_id)
);
CREATE TABLE memberships (
    person_id uuid REFERENCES people ON DELETE CASCADE,
    group_id uuid REFERENCES groups ON DELETE CASCADE,
    PRIMARY KEY (person_id, group_id)
);
CREATE INDEX memberships_group_id_idx ON memberships (group_id);

-- Under a new name, because a server of format 1 would take every key for an admin's.
CREATE TABLE keys (
    id uuid PRIMARY KEY,
    role text NOT NULL,
    name text NOT NULL,
    door_id uuid REFERENCES doors ON DELETE CASCADE,
    digest bytea NOT NULL UNIQUE,
    expires_at timestamptz,
    revoked_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO keys (id, role, name, digest, created_at)
    SELECT id, role, 'Admin', digest, created_at FROM api_keys;
DROP TABLE api_keys;
CREATE TABLE sessions (
    digest bytea PRIMARY KEY,
    key_id uuid NOT NULL REFERENCES keys ON DELETE CASCADE,
    is_link boolean NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE webhooks (
    id uuid PRIMARY KEY,
    url text NOT NULL,
    types text[] NOT NULL,
    door_id uuid REFERENCES doors ON DELETE CASCADE,
    secret bytea NOT NULL,
    last_result text,
    last_tried_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE marks (
    mark bytea PRIMARY KEY,
    person_id uuid REFERENCES people ON DELETE CASCADE,
    enrolled boolean NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX marks_person_idx ON marks (person_id, at);
CREATE INDEX marks_at_idx ON marks (at);
CREATE TABLE claim_failures (claim text, at timestamptz, PRIMARY KEY (claim, at));

CREATE TABLE events (
    seq bigint PRIMARY KEY,
    at timestamptz NOT NULL,
    type text NOT NULL,
    outcome text,
    key_id uuid,
    door_id uuid,
    person_id uuid,
    data text NOT NULL,
    mac bytea NOT NULL
);
CREATE INDEX events_at_idx ON events (at);
CREATE INDEX events_type_idx ON events (type, seq);
CREATE INDEX events_outcome_idx ON events (outcome, seq);
CREATE INDEX events_door_id_idx ON events (door_id, seq);
CREATE INDEX events_person_id_idx ON events (person_id, seq);
CREATE TABLE tallies (
    hour timestamptz,
    type text,
    outcome text,
    count integer NOT NULL,
    PRIMARY KEY (hour, type, outcome)
);
CREATE TABLE revocations (
    id uuid PRIMARY KEY,
    seq bigint NOT NULL,
    kind text NOT NULL,
    subject uuid NOT NULL,
    other text,
    changes jsonb
);
CREATE INDEX revocations_subject_idx ON revocations (subject);
CREATE INDEX revocations_other_idx ON revocations (other);
"""

TRIGGERS = r"""
CREATE OR REPLACE FUNCTION tally_events() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO tallies
        SELECT date_trunc('hour', at, 'UTC'), type, outcome, count(*)
        FROM changed WHERE outcome IS NOT NULL GROUP BY 1, 2, 3
        ON CONFLICT (hour, type, outcome) DO UPDATE SET count = tallies.count + excluded.count;
    RETURN NULL;
END $$;
CREATE TRIGGER tally AFTER INSERT ON events REFERENCING NEW TABLE AS changed
    EXECUTE FUNCTION tally_events();

-- A block has 240 slots, and a sketch the signs of a vector's first 256 values.
CREATE OR REPLACE FUNCTION sketch_templates() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE touched record;
BEGIN
    UPDATE pipelines SET generation = generation + 1, size = size + rows * TG_ARGV[0]::integer
        FROM (SELECT version, count(*) AS rows FROM changed GROUP BY 1) AS counted
        WHERE pipelines.version = counted.version;
    FOR touched IN SELECT DISTINCT version, slot / 240 AS block FROM changed LOOP
        DELETE FROM sketches WHERE version = touched.version AND block = touched.block;
        INSERT INTO sketches
            SELECT touched.version, touched.block,
                string_agg(set_byte('\x00', 0, slot % 240), ''),
                string_agg(substring(bit_send(binary_quantize(vector)::bit(256)) FROM 5), '')
            FROM templates WHERE version = touched.version
                AND slot BETWEEN touched.block * 240 AND touched.block * 240 + 239
            HAVING count(*) > 0;
    END LOOP;
    RETURN NULL;
END $$;
CREATE TRIGGER sketch_added AFTER INSERT ON templates REFERENCING NEW TABLE AS changed
    EXECUTE FUNCTION sketch_templates(1);
CREATE TRIGGER sketch_changed AFTER UPDATE ON templates REFERENCING NEW TABLE AS changed
    EXECUTE FUNCTION sketch_templates(0);
CREATE TRIGGER sketch_erased AFTER DELETE ON templates REFERENCING OLD TABLE AS changed
    EXECUTE FUNCTION sketch_templates('-1');

UPDATE templates SET slot = numbered.slot
    FROM (SELECT version, sample_id, row_number() OVER (PARTITION BY version) - 1 AS slot
          FROM templates) AS numbered
    WHERE (templates.version, templates.sample_id) = (numbered.version, numbered.sample_id);
ALTER TABLE templates ALTER slot SET NOT NULL;
"""


def upgrade() -> None:
    # psycopg takes many statements at once, and leaves their colons and percent signs alone.
    driver: Any = op.get_bind().connection.driver_connection
    driver.execute(TABLES + TRIGGERS)
    if not sa.inspect(op.get_bind()).has_table("procrastinate_jobs"):  # a restore leaves it there
        driver.execute(SchemaManager.get_schema())
