-- Version 1. Comments inside a statement are kept by SQLite, and `.schema` shows them.

CREATE TABLE produced (
    record      INTEGER PRIMARY KEY,
    key         TEXT NOT NULL,     -- the step key: the identity of the computation
    output      TEXT NOT NULL,     -- the output's canonical digest; for several outputs, a digest of theirs
    step        TEXT NOT NULL,     -- its name in the run that did the work
    source      TEXT REFERENCES sources (digest),
    template    TEXT,              -- the command as written; NULL for a Python step
    command     TEXT,              -- the command as run
    seed        TEXT,              -- the parameter that holds the seed of a stochastic step
    conversion  TEXT,
    environment TEXT,              -- env=, as written
    engine      TEXT NOT NULL,     -- the build of Ligase
    platform    TEXT NOT NULL,
    python      TEXT NOT NULL,
    key_version INTEGER NOT NULL,
    rules       INTEGER NOT NULL,  -- the version of the rules that the digests follow
    started     TEXT NOT NULL,     -- ISO 8601, UTC
    seconds     REAL NOT NULL,
    cpu_seconds REAL NOT NULL,
    peak_bytes  INTEGER NOT NULL,  -- of its largest process
    cores       INTEGER NOT NULL,
    attempts    INTEGER NOT NULL,
    UNIQUE (key, output)
);

CREATE TABLE sources (
    digest TEXT PRIMARY KEY,
    text   TEXT NOT NULL           -- a step's Python, as written
);

CREATE TABLE produced_parameters (
    record INTEGER NOT NULL REFERENCES produced,
    name   TEXT NOT NULL,
    value  TEXT NOT NULL,          -- as it was keyed
    PRIMARY KEY (record, name)
) WITHOUT ROWID;

CREATE TABLE produced_inputs (     -- a row for each file: lanes and mates have one each
    record    INTEGER NOT NULL REFERENCES produced,
    position  INTEGER NOT NULL,
    parameter TEXT NOT NULL,       -- empty for a script or other file that the step names
    item      INTEGER,             -- its place in a list, from 0
    kind      TEXT NOT NULL,
    sample    TEXT,
    origin    TEXT,                -- the path as it was given; NULL for another step's output
    made_by   TEXT,                -- the key of the step that made it
    content   TEXT,                -- BLAKE3 of its bytes; NULL for a list's item that was left out as its step failed
    canonical TEXT,
    PRIMARY KEY (record, position)
) WITHOUT ROWID;

CREATE TABLE produced_references (
    record      INTEGER NOT NULL REFERENCES produced,
    position    INTEGER NOT NULL,
    parameter   TEXT NOT NULL,
    organism    TEXT,              -- as declared
    build       TEXT,
    accession   TEXT,              -- a lone sequence's name, if it is shaped like one
    checksum    TEXT,              -- a lone sequence's MD5, as in @SQ M5
    fingerprint TEXT NOT NULL,     -- the canonical digest
    sequences   INTEGER NOT NULL,
    length      INTEGER NOT NULL,
    PRIMARY KEY (record, position)
) WITHOUT ROWID;

CREATE TABLE produced_tools (
    record   INTEGER NOT NULL REFERENCES produced,
    tool     TEXT NOT NULL,
    version  TEXT NOT NULL,        -- all that its probe gave
    declared INTEGER NOT NULL,     -- 1 if named by tool=, 0 if found in the command or the code
    PRIMARY KEY (record, tool)
) WITHOUT ROWID;

CREATE TABLE produced_outputs (    -- a row for each file
    record    INTEGER NOT NULL REFERENCES produced,
    position  INTEGER NOT NULL,
    field     TEXT NOT NULL,       -- empty for a step's only output
    kind      TEXT NOT NULL,
    content   TEXT NOT NULL,
    suffix    TEXT NOT NULL,
    form      TEXT NOT NULL,       -- 'canonical' or 'bytes'
    canonical TEXT NOT NULL,
    layout    TEXT NOT NULL,
    records   INTEGER,
    PRIMARY KEY (record, position)
) WITHOUT ROWID;

CREATE TABLE produced_notes (
    record   INTEGER NOT NULL REFERENCES produced,
    position INTEGER NOT NULL,
    code     TEXT NOT NULL,
    value    TEXT NOT NULL,
    PRIMARY KEY (record, position)
) WITHOUT ROWID;
