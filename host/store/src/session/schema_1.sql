-- `data` is the session, as JSON. `id`, `name`, `kind`, `working_dir` and `updated` (Unix microseconds) are copies, to
-- search by.
CREATE TABLE sessions (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  kind TEXT NOT NULL,
  working_dir TEXT NOT NULL,
  updated INTEGER NOT NULL,
  data TEXT NOT NULL
);
CREATE INDEX sessions_by_time ON sessions (updated, number, kind, name, working_dir);

-- The log: `data` is one entry as JSON, and `number` gives the order.
CREATE TABLE entries (
  number INTEGER PRIMARY KEY,
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  data TEXT NOT NULL
);
CREATE INDEX entries_by_session ON entries (session);

-- JSON by key: the session's extensions (`enabled_extensions.v0`), and what plugins keep, such as a to-do list.
CREATE TABLE state (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  key TEXT NOT NULL,
  data TEXT NOT NULL,
  PRIMARY KEY (session, key)
) WITHOUT ROWID;

-- The name, version and hash of each plugin that served a session.
CREATE TABLE plugins (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  name TEXT NOT NULL,
  version TEXT NOT NULL,
  hash TEXT NOT NULL,
  PRIMARY KEY (session, name, hash)
) WITHOUT ROWID;

-- Where an imported session came from, so that none is imported twice.
CREATE TABLE imports (
  session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
  origin TEXT NOT NULL UNIQUE
);

-- The last number given on each day, so that an id (`YYYYMMDD_N`, in UTC) is never used twice. Also the last entry that
-- `words` covers.
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO counters VALUES ('indexed', 0);

-- A full-text index of what the user and the model said. Tool output is left out.
CREATE VIRTUAL TABLE words USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
