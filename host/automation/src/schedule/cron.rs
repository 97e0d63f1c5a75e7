//! When a schedule is due.

use brant_sdk::{Error, Result};
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timetable {
    pub cron: String,
    /// An IANA name; none for whatever the machine's is at the time.
    pub time_zone: Option<String>,
}

impl Timetable {
    /// With no zone, it takes the machine's of today. Fails if it is never due.
    pub fn new(cron: &str, time_zone: Option<&str>) -> Result<Self> {
        let given = Self { cron: cron.trim().into(), time_zone: time_zone.map(|name| name.trim().into()) };
        given.next_after(Timestamp::now())?;
        Ok(Self { time_zone: given.zone()?.iana_name().map(String::from), ..given })
    }

    pub fn next_after(&self, moment: Timestamp) -> Result<Timestamp> {
        let wrong = |error| {
            let fix = "give five fields, as in \"0 9 * * MON-FRI\", or a word such as @daily";
            Error::invalid(format_args!("the cron expression `{}`: {error}; {fix}", self.cron))
        };
        // As in Vixie cron, a list of hours is so many times of day, and none is lost or doubled when the clocks change.
        let parser = CronParser::builder().sloppy_ranges(true).fixed_time_rule(FixedTimeRule::NoWildcard);
        // There too, a day must fit both of its fields if either starts with a star, as `*/2` does.
        let fields = self.fields();
        let has_starred_day = [2, 4].iter().any(|at| fields.get(*at).is_some_and(|field| field.starts_with('*')));
        let parser = parser.dom_and_dow(has_starred_day).build();
        let start = Timestamp::from_second(moment.as_second()).unwrap_or(moment).to_zoned_datetime(self.zone()?);
        let next = parser.parse(&self.cron).and_then(|cron| cron.find_next_occurrence(&start, false));
        Ok(next.map_err(wrong)?.timestamp())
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
