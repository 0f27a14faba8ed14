-- Version 3: remote inputs.

CREATE TABLE fetched (             -- a row for each answer: a later one never replaces an earlier
    answer    INTEGER PRIMARY KEY,
    request   TEXT NOT NULL,       -- the hash of the canonical request, or of the locator and the kind
    locator   TEXT NOT NULL,       -- with no credentials
    kind      TEXT NOT NULL,       -- 'query' for a recorded reply
    sent      TEXT NOT NULL,       -- a query's canonical body
    retrieved TEXT NOT NULL,       -- ISO 8601, UTC
    digest    TEXT NOT NULL,       -- a file's canonical digest, or a reply's content
    rules     INTEGER NOT NULL,    -- the version of the rules that a canonical digest follows
    files     TEXT NOT NULL,       -- their names under fetched/, with a space between
    notes     TEXT NOT NULL,       -- JSON: a list of [code, value]
    accepted  INTEGER NOT NULL,    -- 0 for a download that failed its pin
    UNIQUE (request, retrieved, digest)
);

CREATE TABLE replies (
    content TEXT PRIMARY KEY,      -- the BLAKE3 of the body
    body    BLOB NOT NULL          -- canonical JSON
);

CREATE TRIGGER fetched_stay BEFORE DELETE ON fetched BEGIN SELECT raise(ABORT, 'answers are append-only'); END;
CREATE TRIGGER fetched_hold BEFORE UPDATE ON fetched BEGIN SELECT raise(ABORT, 'answers are append-only'); END;
CREATE TRIGGER replies_stay BEFORE DELETE ON replies BEGIN SELECT raise(ABORT, 'answers are append-only'); END;
CREATE TRIGGER replies_hold BEFORE UPDATE ON replies BEGIN SELECT raise(ABORT, 'answers are append-only'); END;
