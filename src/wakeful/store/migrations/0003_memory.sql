-- schema/memory.py and store/memories.py explain the columns.

CREATE TABLE memory_shelves (
    id TEXT PRIMARY KEY,
    revision BIGINT NOT NULL,
    entries BIGINT NOT NULL,
    length BIGINT NOT NULL
) /* sqlite: WITHOUT ROWID */;

CREATE TABLE memories (
    id TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    agent TEXT,
    content TEXT NOT NULL,
    version BIGINT NOT NULL,
    author TEXT,
    session_id TEXT,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL,
    shelf TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    index_format BIGINT NOT NULL,
    terms TEXT NOT NULL
);
CREATE INDEX memories_by_shelf ON memories (shelf, id);
CREATE UNIQUE INDEX memories_by_version ON memories (shelf, version);
CREATE UNIQUE INDEX one_memory_per_text ON memories (shelf, fingerprint);
CREATE INDEX memories_by_index_format ON memories (index_format);

-- The inverted index: the term is `uses` of the `length` terms of the shelf's entry that has this version.
CREATE TABLE memory_postings (
    shelf TEXT NOT NULL,
    term TEXT NOT NULL,
    version BIGINT NOT NULL,
    uses BIGINT NOT NULL,
    length BIGINT NOT NULL,
    PRIMARY KEY (shelf, term, version)
) /* sqlite: WITHOUT ROWID */;

-- How many postings each term has.
CREATE TABLE memory_terms (
    shelf TEXT NOT NULL,
    term TEXT NOT NULL,
    entries BIGINT NOT NULL,
    PRIMARY KEY (shelf, term)
) /* sqlite: WITHOUT ROWID */;
