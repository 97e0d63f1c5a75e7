// The fields for a schedule's times.
import { useMemo } from "preact/hooks";
import { call } from "../../state/agent";
import { Field } from "../../ui/controls";
import { useLoad } from "../../ui/hooks";
import { bind, type Typed } from "../recipes/typed";

const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const OTHER = "other";

/** By the last three fields of their cron expression. */
const DAYS = new Map([
  ["* * *", "Every day"],
  ["* * MON-FRI", "Every weekday"],
  ...WEEKDAYS.map((day) => [`* * ${day.slice(0, 3).toUpperCase()}`, `Every ${day}`] as const),
  ["1 * *", "On the first of each month"],
  [OTHER, "Other…"],
]);

export const browserZone = () => new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The fields as they show the expression `first`, with what has been typed since. */
function fieldsOf(typed: Typed, first: string) {
  const [, minute = "0", hour = "9", rest = OTHER] = /^(\d\d?) (\d\d?) (\S+ \S+ \S+)$/.exec(first) ?? [];
  const days = typed.fields.days ?? rest;
  const time = typed.fields.time ?? `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  return { days: DAYS.has(days) ? days : OTHER, time, cron: typed.fields.cron ?? first };
}

export function cronOf(typed: Typed, first: string) {
  const { days, time, cron } = fieldsOf(typed, first);
  if (days === OTHER) return cron;
  const [hour, minute] = time.split(":").map(Number);
  return `${minute} ${hour} ${days}`;
}

export function hasNewTimes({ fields }: Typed) {
  return [fields.days, fields.time, fields.cron].some((field) => field !== undefined);
}

/** The zones that the agent knows, and the browser's among them. */
export function useZones() {
  const all = useLoad(() => call("_agent/schedules/zones", {})).value?.zones;
  const own = useMemo(() => {
    const named = browserZone();
    // A browser may use a former name, such as Asia/Calcutta, which not every system has.
    return all?.includes(named) ? named : (all?.find((zone) => browsersNameFor(zone) === named) ?? named);
  }, [all]);
  return { all, own };
}

function browsersNameFor(timeZone: string) {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

interface Props {
  typed: Typed;
  cron: string;
  /** Empty for the machine's, whichever that is at the time. */
  zone: string;
  zones?: string[];
}

export function When({ typed, cron: first, zone, zones = [] }: Props) {
  const { days, time, cron } = fieldsOf(typed, first);
  const zoneField = bind(typed, "zone", zone);
  return (
    <>
      <Field label="Repeat">
        {(control) => (
          <select {...control} {...bind(typed, "days", days)} value={days}>
            {[...DAYS].map(([fields, name]) => (
              <option key={name} value={fields}>
                {name}
              </option>
            ))}
          </select>
        )}
      </Field>
      {days === OTHER ? (
        <Field key="cron" label="Cron expression" hint="Minute, hour, day, month and weekday. 0 * * * * is every hour.">
          {(control) => <input {...control} {...bind(typed, "cron", cron)} required />}
        </Field>
      ) : (
        <Field key="time" label="Time">
          {(control) => <input {...control} {...bind(typed, "time", time)} type="time" required />}
        </Field>
      )}
      <Field label="Time zone">
        {(control) => (
          <select {...control} {...zoneField}>
            {[...new Set([...zones, zone, zoneField.value])].sort().map((name) => (
              <option key={name} value={name}>
                {name.replaceAll("_", " ") || "This computer's"}
              </option>
            ))}
          </select>
        )}
      </Field>
    </>
  );
}
