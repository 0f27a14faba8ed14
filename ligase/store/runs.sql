-- Version 2: the log of runs.

CREATE TABLE runs (                -- a row for each run, written as it ends
    run      INTEGER PRIMARY KEY,
    pipeline TEXT NOT NULL,        -- its file, from the project's folder
    started  TEXT NOT NULL,        -- ISO 8601, UTC
    seconds  REAL NOT NULL,
    engine   TEXT NOT NULL,        -- the build of Ligase
    jobs     INTEGER NOT NULL,
    outcome  TEXT NOT NULL,        -- 'ok', 'failed', 'refused' (by the check, or for a missing tool) or 'interrupted'
    steps    INTEGER NOT NULL,     -- how many it was asked for
    ran      INTEGER,              -- NULL, as are the next two, if it was refused or interrupted
    cached   INTEGER,
    failed   INTEGER
);

CREATE TABLE run_steps (           -- a row for each step that ran or failed; none for a cache hit
    run      INTEGER NOT NULL REFERENCES runs,
    position INTEGER NOT NULL,
    step     TEXT NOT NULL,
    label    TEXT,                 -- what told it from the step's other calls in this run
    outcome  TEXT NOT NULL,
    key      TEXT,
    output   TEXT,                 -- with key, finds its row of produced
    PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TRIGGER runs_stay BEFORE DELETE ON runs BEGIN SELECT raise(ABORT, 'the log of runs is append-only'); END;
CREATE TRIGGER runs_hold BEFORE UPDATE ON runs BEGIN SELECT raise(ABORT, 'the log of runs is append-only'); END;
CREATE TRIGGER steps_stay BEFORE DELETE ON run_steps BEGIN SELECT raise(ABORT, 'the log of runs is append-only'); END;
CREATE TRIGGER steps_hold BEFORE UPDATE ON run_steps BEGIN SELECT raise(ABORT, 'the log of runs is append-only'); END;
