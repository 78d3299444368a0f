-- Times are milliseconds since 1970.

-- Leases. SQLite's controllers hold a file lock instead.
CREATE TABLE controllers (
    id TEXT PRIMARY KEY,
    renewed BIGINT NOT NULL,
    expires BIGINT NOT NULL
);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    -- What the job is, without its pillar and arguments. JSON.
    header TEXT NOT NULL,
    -- NULL once a living controller has given it up.
    controller TEXT,
    started BIGINT NOT NULL,
    ended BIGINT,
    exit_status BIGINT,
    kill_requested BIGINT NOT NULL DEFAULT 0,
    -- For how long it is kept, and until when. NULL is for ever.
    keep BIGINT,
    expires BIGINT
);
CREATE INDEX jobs_by_start ON jobs (started);
CREATE INDEX jobs_by_expiry ON jobs (expires);
CREATE INDEX jobs_to_kill ON jobs (controller) WHERE kill_requested = 1 AND ended IS NULL;

-- What it takes to run a job again. Unlike the rest, it is not redacted.
CREATE TABLE job_requests (
    job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    request TEXT NOT NULL
);

CREATE TABLE job_log (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    position BIGINT NOT NULL,
    -- A long body is cut up, and its pieces count down to 0.
    piece BIGINT NOT NULL,
    -- 'result' stays. 'progress' and 'checkpoint' go when the job runs to its end.
    kind TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (job, position, piece)
);
