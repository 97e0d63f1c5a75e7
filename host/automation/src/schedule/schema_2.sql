-- A schedule's `mode` becomes one of its `safety` settings. Making up for a missed run at any hour becomes a choice,
-- which those that exist have made.
UPDATE schedules SET data = json_set(
  json_remove(data, '$.mode'),
  '$.safety', json_object('mode', coalesce(json_extract(data, '$.mode'), 'auto')),
  '$.catches_up', json('true')
);
