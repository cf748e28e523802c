-- A row's owner is a token's name, or null for the project's own. schema/people.py explains the tokens.

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    scopes TEXT NOT NULL,
    shared TEXT NOT NULL,
    models TEXT NOT NULL,
    max_tokens BIGINT,
    max_cost_usd DOUBLE PRECISION,
    created_at DOUBLE PRECISION NOT NULL,
    issued_at DOUBLE PRECISION NOT NULL,
    revoked_at DOUBLE PRECISION,
    digest TEXT UNIQUE
);

ALTER TABLE sessions ADD COLUMN owner TEXT;
ALTER TABLE sessions ADD COLUMN own_folder BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN owner TEXT;
ALTER TABLE mail ADD COLUMN owner TEXT;
ALTER TABLE mail ADD COLUMN sent_by TEXT;
ALTER TABLE approvals ADD COLUMN owner TEXT;
ALTER TABLE approvals ADD COLUMN decided_by TEXT;
ALTER TABLE memories ADD COLUMN owner TEXT;
ALTER TABLE memory_shelves ADD COLUMN owner TEXT;

-- For an owner's listings. All are partial, so the project's own rows are in none.
CREATE INDEX sessions_by_owner ON sessions (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX names_by_owner ON sessions (owner, instance_name, id) WHERE owner IS NOT NULL AND instance_name IS NOT NULL;
CREATE INDEX traces_by_owner ON mail (owner, trace_id) WHERE owner IS NOT NULL;
CREATE INDEX runs_by_owner ON runs (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX openers_by_owner ON mail (owner, (substr(id, 5)))
    WHERE owner IS NOT NULL AND sender_id IS NULL AND kind <> 'reply' AND hops = 0;
CREATE INDEX approvals_by_owner ON approvals (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX memories_by_owner ON memories (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX shelves_by_owner ON memory_shelves (owner, id) WHERE owner IS NOT NULL;
