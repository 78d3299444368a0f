-- One row. Every publisher locks it, so events commit in the order of their ids, with no gaps.
CREATE TABLE event_stream (
    last_event BIGINT NOT NULL DEFAULT 0,
    bytes BIGINT NOT NULL DEFAULT 0,
    accepted BIGINT NOT NULL DEFAULT 0,
    merged BIGINT NOT NULL DEFAULT 0,
    refused BIGINT NOT NULL DEFAULT 0,
    pruned BIGINT NOT NULL DEFAULT 0,
    -- Reactions whose rows have been pruned.
    done BIGINT NOT NULL DEFAULT 0,
    ignored BIGINT NOT NULL DEFAULT 0,
    dismissed BIGINT NOT NULL DEFAULT 0
);
INSERT INTO event_stream DEFAULT VALUES;

CREATE TABLE events (
    id BIGINT PRIMARY KEY,
    time BIGINT NOT NULL,
    depth BIGINT NOT NULL,
    -- The size of the stream up to and with this event.
    bytes BIGINT NOT NULL,
    tag TEXT NOT NULL,
    data TEXT NOT NULL,
    -- The tag and data for display, if the sender redacted them.
    shown TEXT
);

-- Apart from the events, because a key outlasts a burst that pushes its event out of the stream.
CREATE TABLE event_keys (
    key TEXT NOT NULL,
    tag TEXT NOT NULL,
    event BIGINT NOT NULL,
    time BIGINT NOT NULL,
    PRIMARY KEY (key, tag)
);
CREATE INDEX event_keys_by_time ON event_keys (time);

-- At most one row: what the reactors last asked to have queued, for senders that have no `master`.
CREATE TABLE queue_rules (
    id BIGINT PRIMARY KEY,
    tags TEXT NOT NULL,
    queue_limit BIGINT NOT NULL,
    renewed BIGINT NOT NULL
);

-- The queue. An event enters as one row with no file. Rendering fills that in, and adds a row for
-- each further reaction.
CREATE TABLE reactions (
    id SERIAL_KEY,
    event BIGINT NOT NULL,
    state TEXT NOT NULL,
    -- When it entered that state.
    since BIGINT NOT NULL,
    controller TEXT,
    file TEXT,
    name TEXT,
    function TEXT,
    job TEXT,
    -- What a running one waits for, or why it failed.
    remark TEXT,
    -- The job as rendered, until it has ended.
    request TEXT
);
CREATE INDEX reactions_by_state ON reactions (state, event, id);
CREATE INDEX reactions_by_event ON reactions (event);

CREATE TABLE reactors (
    controller TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    workers BIGINT NOT NULL,
    tags TEXT NOT NULL,
    trouble TEXT
);
