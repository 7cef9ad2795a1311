//! The client ids that Java's consumer, Connect and Streams take when none is set, and that of a stand-in.

use std::sync::LazyLock;

use regex::Regex;

/// A stand-in is a member that does nothing with its partitions, and so takes their workers out of a group
/// for a test. Its id sorts first, since the range assignor gives the first members the most.
pub const STAND_IN: &str = "0-partwise-stand-in";

/// Each holds the part of the id that is not fixed.
#[derive(Debug, Clone, Copy)]
pub enum JavaClientId<'a> {
    /// The group, and then a number or the `group.instance.id`.
    Consumer(&'a str),
    /// The connector, and then the task's number.
    Connect(&'a str),
    /// The application and the process's UUID, or else the `client.id` that it was given.
    Streams(&'a str),
}

impl<'a> JavaClientId<'a> {
    pub fn parse(id: &'a str) -> Option<Self> {
        // A thread's restore consumer is in no group.
        let thread = id.strip_suffix("-consumer").and_then(|id| id.rsplit_once("-StreamThread-"));
        let thread = thread.filter(|(_, number)| number.parse::<u32>().is_ok());
        thread
            .map(|(process, _)| Self::Streams(process))
            .or(id.strip_prefix("connector-consumer-").map(Self::Connect))
            .or(id.strip_prefix("consumer-").map(Self::Consumer))
    }

    /// Anyone may call a client `consumer-1`, so that form counts only with the group's name in it.
    pub fn is_default_in(self, group: &str) -> bool {
        !matches!(self, Self::Consumer(rest) if !rest.starts_with(group))
    }

    /// The group that the id names, if it is clear where the name ends.
    pub fn group(self) -> Option<String> {
        static SUFFIXES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [r"-\d+$", r"-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"]
                .map(|suffix| Regex::new(suffix).expect("it is valid"))
        });
        let [number, uuid] = &*SUFFIXES;
        let (prefix, rest, suffix) = match self {
            Self::Consumer(rest) => ("", rest, number),
            Self::Connect(rest) => ("connect-", rest, number),
            Self::Streams(rest) => ("", rest, uuid),
        };
        Some(format!("{prefix}{}", &rest[..suffix.find(rest)?.start()]))
    }
}

#[test]
fn default_ids_give_away_the_client_and_mostly_the_group() {
    let ids = [
        ("consumer-pay-2-1", true, Some("pay-2")),
        ("consumer-pay-2-host", true, None),
        ("connector-consumer-s3-0", true, Some("connect-s3")),
        ("pay-2-1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed-StreamThread-1-consumer", true, Some("pay-2")),
        ("mine-StreamThread-1-consumer", true, None),
        ("mine-StreamThread-1-restore-consumer", false, None),
        ("consumer-1", false, None),
        ("rdkafka", false, None),
    ];
    for (id, is_java, group) in ids {
        let parsed = JavaClientId::parse(id);
        assert_eq!(parsed.is_some_and(|it| it.is_default_in("pay-2")), is_java, "{id}");
        assert_eq!(parsed.and_then(JavaClientId::group).as_deref(), group, "{id}");
    }
}
