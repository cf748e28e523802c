CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    endpoint TEXT NOT NULL,
    body TEXT NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    failures BIGINT NOT NULL
);
CREATE INDEX outbox_by_endpoint ON outbox (endpoint, due_at, id);
