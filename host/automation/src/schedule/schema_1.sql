-- `data` is the schedule. `next` is a copy of its next run, in seconds; null while it is paused.
CREATE TABLE schedules (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, next INTEGER, data TEXT NOT NULL);

-- `state` is 0 for a run that has ended, 1 for one under way, and 2 for one that has been asked to stop.
CREATE TABLE runs (
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  schedule INTEGER NOT NULL REFERENCES schedules ON DELETE CASCADE,
  state INTEGER NOT NULL,
  data TEXT NOT NULL
);
CREATE INDEX runs_by_schedule ON runs (schedule);
CREATE INDEX runs_under_way ON runs (state) WHERE state > 0;
