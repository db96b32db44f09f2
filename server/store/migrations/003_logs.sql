-- A server of format 2 reads this column before every write, so one
-- that is still running fails from here on. It comes first, to wait for the
-- writes that such a server has begun.
ALTER TABLE gramian_models RENAME COLUMN created TO create_time;

ALTER TABLE gramian_positions ADD COLUMN batches {{bytes}};
ALTER TABLE gramian_positions ADD COLUMN restored BIGINT NOT NULL DEFAULT 0;

-- A write leaves a rollup pending if its sums would take long to make.
ALTER TABLE gramian_rollups ADD COLUMN pending BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX gramian_rollups_pending ON gramian_rollups (model, level) WHERE pending;

-- For the other spellings of a label, which may be in any step.
CREATE INDEX gramian_parts_by_label ON gramian_parts (model, grp, label) WHERE step <> 0 AND length(label) > 0;

-- What passes over a group's rows found, in pieces. format2.go moves it here from the sums.
CREATE TABLE gramian_records (
    model       BIGINT NOT NULL,
    grp         {{bytes}} NOT NULL,
    byte_offset BIGINT NOT NULL,
    checksum    BIGINT NOT NULL,
    piece       {{bytes}} NOT NULL,
    PRIMARY KEY (model, grp, byte_offset)
);

-- The size of a group's record, or 0, and the stamp of the group that it is of.
ALTER TABLE gramian_groups ADD COLUMN record_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gramian_groups ADD COLUMN record_stamp BIGINT NOT NULL DEFAULT 0;

-- The rows that a model keeps, in blocks that never change.
CREATE TABLE gramian_blocks (
    model       BIGINT NOT NULL,
    grp         {{bytes}} NOT NULL,
    step        BIGINT NOT NULL,
    label       {{bytes}} NOT NULL,
    place       BIGINT NOT NULL,
    stamp       BIGINT NOT NULL,
    row_count   BIGINT NOT NULL,
    total_count BIGINT NOT NULL, -- has each row as often as it repeats
    skipped     BOOLEAN NOT NULL,
    mergeable   BOOLEAN NOT NULL,
    data        {{bytes}} NOT NULL,
    PRIMARY KEY (model, grp, step, label, place)
);

CREATE INDEX gramian_blocks_mergeable ON gramian_blocks (model, grp, step, label, place) WHERE mergeable;

ALTER TABLE gramian_models ADD COLUMN serial BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gramian_groups ADD COLUMN grown_since BIGINT NOT NULL DEFAULT 0;
