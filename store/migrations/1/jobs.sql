-- Times are milliseconds since 1970.

-- Leases. SQLite's controllers hold a file lock instead.
CREATE TABLE controllers (
    id TEXT PRIMARY KEY,
    renewed BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
