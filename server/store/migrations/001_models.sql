-- Users' text is kept as bytes, which may hold NUL and sort alike everywhere.
-- Times are microseconds since 1970.

CREATE TABLE gramian_models (
    id          {{bytes}} PRIMARY KEY,
    model       BIGINT NOT NULL UNIQUE, -- the short key of its rows in the other tables
    uid         TEXT NOT NULL,
    version     BIGINT NOT NULL,
    revision    BIGINT NOT NULL,
    row_count   BIGINT NOT NULL,
    skip_count  BIGINT NOT NULL,
    group_count BIGINT NOT NULL,
    part_count  BIGINT NOT NULL,
    byte_count  BIGINT NOT NULL,
    created     BIGINT NOT NULL,
    updated     BIGINT NOT NULL,
    definition  {{bytes}} NOT NULL
);

CREATE TABLE gramian_groups (
    model      BIGINT NOT NULL,
    grp        {{bytes}} NOT NULL,
    version    BIGINT NOT NULL,
    part_count BIGINT NOT NULL,
    steps      {{bytes}} NOT NULL,
    outline    {{bytes}} NOT NULL,
    PRIMARY KEY (model, grp)
) {{clustered}};

CREATE TABLE gramian_parts (
    model      BIGINT NOT NULL,
    grp        {{bytes}} NOT NULL,
    step       BIGINT NOT NULL,
    label      {{bytes}} NOT NULL,
    row_count  BIGINT NOT NULL,
    skip_count BIGINT NOT NULL,
    sum        {{bytes}} NOT NULL,
    PRIMARY KEY (model, grp, step, label)
);

CREATE TABLE gramian_batches (
    model      BIGINT NOT NULL,
    id         {{bytes}} NOT NULL,
    digest     {{bytes}} NOT NULL,
    version    BIGINT NOT NULL,
    row_count  BIGINT NOT NULL,
    skip_count BIGINT NOT NULL,
    expires    BIGINT NOT NULL,
    PRIMARY KEY (model, id)
) {{clustered}};

CREATE INDEX gramian_batches_by_expiry ON gramian_batches (expires);

CREATE TABLE gramian_positions (
    model       BIGINT NOT NULL,
    source      {{bytes}} NOT NULL,
    next_offset BIGINT NOT NULL,
    PRIMARY KEY (model, source)
) {{clustered}};
