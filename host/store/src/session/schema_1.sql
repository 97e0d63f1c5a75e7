-- `data` is the session. The columns before it are copies, to search by.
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

CREATE TABLE entries (
  number INTEGER PRIMARY KEY,
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  data TEXT NOT NULL
);
CREATE INDEX entries_by_session ON entries (session);

CREATE TABLE state (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  key TEXT NOT NULL,
  data TEXT NOT NULL,
  PRIMARY KEY (session, key)
) WITHOUT ROWID;

CREATE TABLE plugins (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  name TEXT NOT NULL,
  version TEXT NOT NULL,
  hash TEXT NOT NULL,
  PRIMARY KEY (session, name, hash)
) WITHOUT ROWID;

-- Which sessions came from another program's database, so that none is imported twice.
CREATE TABLE imports (
  session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
  origin TEXT NOT NULL UNIQUE
);

-- The last id of each day, and the last entry that `words` covers.
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO counters VALUES ('indexed', 0);

CREATE VIRTUAL TABLE words USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
