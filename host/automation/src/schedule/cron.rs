//! When a schedule is due.

use brant_sdk::{Error, Result};
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

/// The fields of the longest expression, and what each takes.
const FIELDS: [(&str, &str); 7] = [
    ("second", "0 to 59"),
    ("minute", "0 to 59"),
    ("hour", "0 to 23"),
    ("day of the month", "1 to 31, or L for the last"),
    ("month", "1 to 12, or JAN to DEC"),
    ("weekday", "0 to 7, or SUN to SAT"),
    ("year", "one such as 2030"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timetable {
    pub cron: String,
    /// An IANA name; none for whatever the machine's is at the time.
    pub time_zone: Option<String>,
}

impl Timetable {
    /// The names of the zones that this machine knows, in order.
    pub fn zones() -> Vec<String> {
        let all = jiff::tz::db().available().map(|name| name.to_string());
        // The names with no region are abbreviations, or files such as `localtime`.
        let mut names: Vec<_> = all.filter(|name| name.contains('/')).chain(["UTC".into()]).collect();
        names.sort();
        names
    }

    /// With no zone, it takes the machine's of today. Fails if it is never due.
    pub fn new(cron: &str, time_zone: Option<&str>) -> Result<Self> {
        let given = Self { cron: cron.trim().into(), time_zone: time_zone.map(|name| name.trim().into()) };
        given.next_after(Timestamp::now())?;
        Ok(Self { time_zone: given.zone()?.iana_name().map(String::from), ..given })
    }

    pub fn next_after(&self, moment: Timestamp) -> Result<Timestamp> {
        let wrong = |why: &str| Error::invalid(format_args!("the cron expression `{}` {why}", self.cron));
        // As in Vixie cron, a list of hours is so many times of day, and none is lost or doubled when the clocks change.
        let parser = CronParser::builder().sloppy_ranges(true).fixed_time_rule(FixedTimeRule::NoWildcard);
        // There too, a day must fit both of its fields if either starts with a star, as `*/2` does.
        let fields = self.fields();
        let has_starred_day = [2, 4].iter().any(|at| fields.get(*at).is_some_and(|field| field.starts_with('*')));
        let parser = parser.dom_and_dow(has_starred_day).build();
        let start = Timestamp::from_second(moment.as_second()).unwrap_or(moment).to_zoned_datetime(self.zone()?);
        let cron = parser.parse(&self.cron).map_err(|_| wrong(&why_unreadable(&parser, &self.cron)))?;
        let next = cron.find_next_occurrence(&start, false).map_err(|_| wrong(self.why_never_due()))?;
        Ok(next.timestamp())
    }

    fn why_never_due(&self) -> &'static str {
        if self.fields().get(5).is_some_and(|year| *year != "*") {
            return "never comes: no date from now on fits its day, month, weekday and year; name one that lies ahead";
        }
        "never comes: no date fits its day, month and weekday; name a day that the month has, or L for its last"
    }

    /// Whether it names times of day, and does not just follow the clock.
    pub(super) fn has_set_times(&self) -> bool {
        !self.cron.eq_ignore_ascii_case("@hourly") && !self.fields().iter().take(2).any(|field| field.contains('*'))
    }

    /// Fails if this machine does not know its zone.
    pub fn check_zone(&self) -> Result<()> {
        let Some(name) = self.time_zone.as_ref() else { return Ok(()) };
        if self.zone().is_ok() {
            return Ok(());
        }
        Err(Error::not_found(format_args!(
            "its time zone `{name}` is not on this machine; install the `tzdata` package"
        )))
    }

    /// From the minute on.
    fn fields(&self) -> Vec<&str> {
        let mut fields: Vec<_> = self.cron.split_whitespace().collect();
        if fields.len() > 5 {
            fields.remove(0);
        }
        fields
    }

    /// As the clocks of its zone show it.
    pub fn show(&self, moment: Timestamp) -> String {
        moment.to_zoned_datetime(self.zone().unwrap_or(TimeZone::UTC)).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
    }

    fn zone(&self) -> Result<TimeZone> {
        let Some(name) = &self.time_zone else { return Ok(TimeZone::system()) };
        let unknown = |_| Error::invalid(format_args!("there is no time zone `{name}`; give one such as Europe/Paris"));
        TimeZone::get(name).map_err(unknown)
    }
}

/// The parser's errors name no field, so each is tried by itself.
fn why_unreadable(parser: &CronParser, cron: &str) -> String {
    const FIX: &str = "give five fields, as in \"0 9 * * MON-FRI\", or a word such as @daily";
    let given: Vec<_> = cron.split_whitespace().collect();
    let first = match given.len() {
        1 if cron.starts_with('@') => {
            return "names no time; the words are @hourly, @daily, @weekly, @monthly and @yearly".into();
        }
        0 => return format!("is empty; {FIX}"),
        1..5 => return format!("has too few fields; {FIX}"),
        5 => 1,
        6 | 7 => 0,
        _ => return format!("has too many fields; {FIX}"),
    };
    for (place, text) in (first..).zip(given) {
        let mut alone = ["*"; FIELDS.len()];
        alone[place] = text;
        if parser.parse(&alone.join(" ")).is_err() {
            let (name, values) = FIELDS[place];
            return format!("has `{text}` for the {name}; give {values}, or *, a list, a range or a step such as */2");
        }
    }
    format!("cannot be read; {FIX}")
}
