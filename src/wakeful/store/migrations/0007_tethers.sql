CREATE TABLE tethers (
    session_id TEXT PRIMARY KEY,
    beats BIGINT NOT NULL
);
