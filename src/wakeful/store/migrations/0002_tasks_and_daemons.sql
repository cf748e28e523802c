ALTER TABLE sessions ADD COLUMN question_id TEXT;
ALTER TABLE sessions ADD COLUMN summary_seq BIGINT NOT NULL DEFAULT 0;
CREATE INDEX tasks ON sessions (id) WHERE mode = 'task';

-- A question never expires, and SQLite can't drop a column's NOT NULL.
CREATE TABLE inbox (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    root_id TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    call_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    subject TEXT NOT NULL,
    arguments TEXT NOT NULL,
    why TEXT NOT NULL,
    rules TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION,
    state TEXT NOT NULL,
    reason TEXT,
    decided_at DOUBLE PRECISION,
    used BOOLEAN NOT NULL,
    kind TEXT NOT NULL
);
INSERT INTO inbox SELECT *, 'approval' FROM approvals;
DROP TABLE approvals;
ALTER TABLE inbox RENAME TO approvals;
CREATE INDEX pending_approvals ON approvals (id) WHERE state = 'pending';
CREATE INDEX unused_approvals ON approvals (session_id) WHERE NOT used;

CREATE TABLE subscriptions (
    task_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    budget_id TEXT NOT NULL,
    hops BIGINT NOT NULL,
    quiet BOOLEAN NOT NULL,
    PRIMARY KEY (task_id, session_id)
) /* sqlite: WITHOUT ROWID */;
CREATE INDEX subscriptions_by_session ON subscriptions (session_id);

CREATE TABLE schedules (
    agent TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    daemon TEXT,
    definition TEXT NOT NULL,
    paused BOOLEAN NOT NULL,
    triggered BOOLEAN NOT NULL,
    last_run_id TEXT
);

-- When it was last sent, so that pruning can tell that it has come back into use.
ALTER TABLE images ADD COLUMN stored_at DOUBLE PRECISION NOT NULL DEFAULT 0;
