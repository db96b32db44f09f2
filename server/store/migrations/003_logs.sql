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
