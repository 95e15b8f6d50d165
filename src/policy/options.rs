//! The options of `gc_heap_create` and `GLEANER_OPTIONS`.

use crate::report::{Error, LogLevel, Result};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;
use strum::{EnumString, VariantNames};

/// In order of what the host must promise.
#[derive(Clone, Copy, PartialEq, PartialOrd, Debug, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    Epsilon,
    Passive,
    Generational,
    Concurrent,
}

#[derive(Clone, Copy, PartialEq, Debug, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Marking {
    Concurrent,
    Pause,
}

#[derive(Clone, Copy, PartialEq, Debug, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Stacks {
    Conservative,
    Precise,
}

#[derive(Clone, Copy, PartialEq, Debug, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Critical {
    Pin,
    Lock,
}

#[derive(Clone, Copy, PartialEq, Debug, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Heuristics {
    Adaptive,
    Static,
    Compact,
    Aggressive,
}

/// Something that `inject` can make fail.
#[derive(Clone, Copy, PartialEq, Debug, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Fault {
    Copy,
    Mmap,
    Thread,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub min_heap: Option<usize>,
    pub max_heap: Option<usize>,
    pub young: Option<usize>,
    pub pause_goal: Duration,
    pub idle: Duration,
    pub workers: Option<usize>,
    pub mode: Mode,
    pub moving: bool,
    pub marking: Marking,
    pub stacks: Stacks,
    pub critical: Critical,
    pub tlab: bool,
    pub heuristics: Heuristics,
    pub verify: bool,
    /// Allocations of one thread between forced collections; 0 is off.
    pub stress: usize,
    pub inject: Vec<Fault>,
    pub seed: usize,
    pub log: LogLevel,
    pub log_file: Option<PathBuf>,
    pub alloc_trace: bool,
    pub timeline: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            min_heap: None,
            max_heap: None,
            young: None,
            pause_goal: Duration::from_millis(20),
            idle: Duration::from_secs(5),
            workers: None,
            mode: Mode::Generational,
            moving: true,
            marking: Marking::Concurrent,
            stacks: Stacks::Conservative,
            critical: Critical::Pin,
            tlab: true,
            heuristics: Heuristics::Adaptive,
            verify: false,
            stress: 0,
            inject: Vec::new(),
            seed: 0,
            log: LogLevel::Off,
            log_file: None,
            alloc_trace: false,
            timeline: None,
        }
    }
}

/// A value, or what was expected instead.
type Parsed<T> = std::result::Result<T, String>;
type Setter = fn(&mut Options, &str) -> Parsed<()>;

const MAX_WORKERS: usize = 1024;

const KEYS: &[(&str, Setter)] = &[
    ("min-heap", |options, text| size(text, 0).map(|bytes| options.min_heap = Some(bytes))),
    ("max-heap", |options, text| size(text, 1 << 20).map(|bytes| options.max_heap = Some(bytes))),
    ("young", |options, text| size(text, 64 << 10).map(|bytes| options.young = Some(bytes))),
    ("pause-goal", |options, text| duration(text).map(|goal| options.pause_goal = goal)),
    ("idle", |options, text| duration(text).map(|idle| options.idle = idle)),
    ("workers", |options, text| count(text, MAX_WORKERS).map(|workers| options.workers = Some(workers))),
    ("mode", |options, text| choice(text).map(|mode| options.mode = mode)),
    ("moving", |options, text| switch(text).map(|on| options.moving = on)),
    ("marking", |options, text| choice(text).map(|marking| options.marking = marking)),
    ("stacks", |options, text| choice(text).map(|stacks| options.stacks = stacks)),
    ("critical", |options, text| choice(text).map(|critical| options.critical = critical)),
    ("tlab", |options, text| switch(text).map(|on| options.tlab = on)),
    ("heuristics", |options, text| choice(text).map(|heuristics| options.heuristics = heuristics)),
    ("verify", |options, text| switch(text).map(|on| options.verify = on)),
    ("stress", |options, text| or_off(text, |text| count(text, usize::MAX)).map(|every| options.stress = every)),
    ("inject", |options, text| {
        or_off(text, |text| text.split('+').map(choice).collect()).map(|faults| options.inject = faults)
    }),
    ("seed", |options, text| count(text, usize::MAX).map(|seed| options.seed = seed)),
    ("log", |options, text| choice(text).map(|level| options.log = level)),
    ("log-file", |options, text| path(text).map(|path| options.log_file = Some(path))),
    ("alloc-trace", |options, text| switch(text).map(|on| options.alloc_trace = on)),
    ("timeline", |options, text| path(text).map(|path| options.timeline = Some(path))),
];

fn size(text: &str, least: usize) -> Parsed<usize> {
    const MOST: u64 = 1 << 44;
    match parse_size::Config::new().with_binary().parse_size(text) {
        Ok(bytes) if bytes < least as u64 => {
            Err(format!("a size of at least {}k; a bare number is in bytes", least >> 10))
        }
        Ok(bytes) if bytes <= MOST => Ok(bytes as usize),
        _ => Err("a size such as 512m or 2G, up to 16T".to_owned()),
    }
}

fn duration(text: &str) -> Parsed<Duration> {
    let parsed = humantime::parse_duration(&text.to_lowercase()).ok();
    let in_range = parsed.filter(|time| !time.is_zero() && time.as_secs() <= u32::MAX.into());
    in_range.ok_or_else(|| "a time above zero with its unit, such as 20ms or 1.5s".to_owned())
}

fn count(text: &str, most: usize) -> Parsed<usize> {
    let expected =
        || if most == usize::MAX { "a whole number".to_owned() } else { format!("a whole number up to {most}") };
    text.parse().ok().filter(|&count| count <= most).ok_or_else(expected)
}

fn choice<T: FromStr + VariantNames>(text: &str) -> Parsed<T> {
    text.trim().to_lowercase().parse().map_err(|_| format!("one of {}", T::VARIANTS.join(", ")))
}

fn switch(text: &str) -> Parsed<bool> {
    match text.to_lowercase().as_str() {
        "on" | "true" | "yes" | "1" => Ok(true),
        "off" | "false" | "no" | "0" => Ok(false),
        _ => Err("on or off".to_owned()),
    }
}

fn or_off<T: Default>(text: &str, parse: impl Fn(&str) -> Parsed<T>) -> Parsed<T> {
    if text.eq_ignore_ascii_case("off") { Ok(T::default()) } else { parse(text) }
}

fn path(text: &str) -> Parsed<PathBuf> {
    if text.is_empty() { Err("a path".to_owned()) } else { Ok(text.into()) }
}

impl Options {
    /// Applies the host's options, then the environment's, which may not claim what the host did not promise.
    pub fn parse(host: &str, environment: &str) -> Result<Self> {
        let promised = Self::default().with(host)?;
        let in_environment = |error| Error::refused(format!("GLEANER_OPTIONS: {error}"));
        let mut options = promised.clone().with(environment).map_err(in_environment)?;
        if let Some(claim) = options.claim_beyond(&promised) {
            return Err(in_environment(Error::refused(format!(
                "\"{claim}\" needs a promise that the host did not make"
            ))));
        }
        if let (Some(min), Some(max)) = (options.min_heap, options.max_heap)
            && min > max
        {
            if options.min_heap != promised.min_heap || options.max_heap == promised.max_heap {
                return Err(Error::refused(format!(
                    "\"min-heap\" ({}k) is above \"max-heap\" ({}k)",
                    min >> 10,
                    max >> 10
                )));
            }
            // The user's limit beats the host's wish for a roomy start.
            options.min_heap = options.max_heap;
        }
        if let (Some(young), Some(max)) = (options.young, options.max_heap)
            && young >= max
        {
            return Err(Error::refused(format!(
                "\"young\" ({}k) must be below \"max-heap\" ({}k)",
                young >> 10,
                max >> 10
            )));
        }
        Ok(options)
    }

    fn with(mut self, text: &str) -> Result<Self> {
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (key, value) = item.split_once('=').map_or((item, ""), |(key, value)| (key.trim(), value.trim()));
            let name = key.to_lowercase().replace('_', "-");
            let Some((_, set)) = KEYS.iter().find(|(known, _)| *known == name) else {
                let known = KEYS.iter().map(|(known, _)| *known).collect::<Vec<_>>().join(", ");
                return Err(Error::refused(format!(
                    "unknown option {key:?} with value {value:?}; the options are {known}"
                )));
            };
            set(&mut self, value).map_err(|expected| {
                Error::refused(format!("option {key:?} has the bad value {value:?}; expected {expected}"))
            })?;
        }
        Ok(self)
    }

    fn claim_beyond(&self, promised: &Self) -> Option<String> {
        if self.mode > promised.mode {
            Some(format!("mode={:?}", self.mode).to_lowercase())
        } else if self.moving && !promised.moving {
            Some("moving=on".to_owned())
        } else if self.marking == Marking::Concurrent && promised.marking == Marking::Pause {
            Some("marking=concurrent".to_owned())
        } else {
            (self.stacks == Stacks::Precise && promised.stacks == Stacks::Conservative)
                .then(|| "stacks=precise".to_owned())
        }
    }

    /// Whether objects can be young, which takes a barrier and the freedom to move.
    pub fn has_young(&self) -> bool {
        self.mode >= Mode::Generational && self.moving
    }

    pub fn marks_concurrently(&self) -> bool {
        self.mode >= Mode::Generational && self.marking == Marking::Concurrent
    }

    pub fn evacuates_concurrently(&self) -> bool {
        self.mode == Mode::Concurrent && self.marks_concurrently()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn options_work_as_people_type_them() {
        let options = Options::parse(
            " Max-Heap = 2G , young=64MiB,MIN_HEAP=1.5 gb, pause-goal=2.5MS, log=GC*,log-file=A.log,",
            "",
        )
        .unwrap();
        assert_eq!((options.max_heap, options.young, options.min_heap), (Some(2 << 30), Some(64 << 20), Some(3 << 29)));
        assert_eq!((options.pause_goal, options.log), (Duration::from_micros(2500), LogLevel::Detail));
        assert_eq!(options.log_file, Some("A.log".into()));
    }

    #[test]
    fn the_environment_can_lower_a_promise_but_not_raise_it() {
        assert_eq!(Options::parse("", "mode=passive,moving=off").unwrap().mode, Mode::Passive);
        for (host, claim) in [
            ("", "mode=concurrent"),
            ("moving=off", "moving=on"),
            ("", "stacks=precise"),
            ("marking=pause", "marking=concurrent"),
        ] {
            assert!(Options::parse(host, claim).unwrap_err().to_string().contains(claim));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_item_is_accepted_or_quoted_in_the_error(
            key in prop_oneof![4 => prop::sample::select(KEYS).prop_map(|(key, _)| key.to_owned()), 1 => "[^,=\\s]{1,8}"],
            value in prop_oneof!["[0-9]{0,24}(\\.[0-9]{0,24})?(e[0-9]{1,4})?[a-zA-Z]{0,3}", "[^,\\s]{0,12}"],
        ) {
            match Options::parse(&format!("{key}={value}"), "") {
                Ok(options) => prop_assert!(options.max_heap.is_none_or(|max| max >= 1 << 20) && !options.pause_goal.is_zero()),
                Err(error) => {
                    let (text, key, value) = (error.to_string(), format!("{key:?}"), format!("{value:?}"));
                    prop_assert!(text.contains(&key) && text.contains(&value));
                }
            }
        }
    }
}
