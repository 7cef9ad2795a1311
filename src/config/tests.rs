//! The config as people write it, and the pages that describe it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use partwise_sources::io::secret::Secret;

use super::*;

const REFERENCE: &str = include_str!("../../docs/config.md");
const EXAMPLE: &str = include_str!("../../config/partwise.toml");

fn load_with(
    name: &str,
    bytes: &[u8],
    variables: &[(&str, &str)],
    flags: &[Flag],
) -> Result<Config, String> {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join(name);
    std::fs::write(&file, bytes).unwrap();
    let environment = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
    load(&Sources { file: Some(file), environment, flags: flags.to_vec() }).map_err(|error| error.0)
}

fn toml(text: &str) -> Result<Config, String> {
    load_with("p.toml", text.as_bytes(), &[], &[])
}

fn yaml(text: &str) -> Result<Config, String> {
    load_with("p.yaml", text.as_bytes(), &[], &[])
}

fn variables(variables: &[(&str, &str)]) -> Result<Config, String> {
    load_with("p.toml", b"", variables, &[])
}

#[track_caller]
fn refused(outcome: Result<Config, String>, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(error.contains(cause) && !error.contains('\n'), "{error:?} lacks {cause:?}");
}

const CLEAN: &str = r#"[kafka]
bootstrap_servers = "a:1,b:2"
[kafka.properties]
"client.id" = "Café"
"socket.timeout.ms" = "5000"
"socket.keepalive.enable" = "true"
[advice]
growth = 2.0
[[topics]]
match = "orders\\..*"
min_consumers = 10
"#;

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let clean = toml(CLEAN).unwrap();
    assert_eq!((clean.advice.growth, clean.topics[0].min_consumers), (2.0, Some(10)));
    let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    let saved = [
        marked.clone().into_bytes(),
        CLEAN.replace('\n', "\r").into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for bytes in saved {
        assert_eq!(load_with("p.toml", &bytes, &[], &[]).unwrap(), clean);
    }
}

#[test]
fn a_file_means_the_same_however_it_was_typed() {
    let unquoted = r#"
        advice.growth = 2
        topics = [{ match = 'orders\..*', min_consumers = "10" }]
        [kafka]
        bootstrap_servers = ["a:1", "b:2"]
        [kafka.properties]
        client.id = "Café"
        socket.timeout.ms = 5000
        socket.keepalive.enable = true"#;
    let as_yaml = "\u{feff}kafka:\r
  bootstrap_servers: [a:1, b:2]\r
  properties: {client.id: Café, socket.timeout.ms: 5000, socket.keepalive.enable: true}\r
http:\r
advice: {growth: 2}\r
topics:\r
  - match: orders\\..*\r
    min_consumers: 10\r\n";
    let clean = toml(CLEAN);
    assert_eq!(toml(unquoted), clean);
    assert_eq!(yaml(as_yaml), clean);
    assert_eq!(load_with("config", CLEAN.as_bytes(), &[], &[]), clean);
    refused(load_with("config", as_yaml.as_bytes(), &[], &[]), "name it *.yaml");
    assert_eq!(yaml("# nothing yet\n"), Ok(Config::default()));
    assert_eq!(yaml("---\n"), Ok(Config::default()));
}

#[test]
fn an_accepted_entry_takes_a_date_however_it_is_typed_and_refuses_what_would_do_nothing() {
    let entry = |rest: &str| toml(&format!("[[accepted]]\nreason = 'r'\n{rest}"));
    let quoted = entry("topic = 'a'\nwhat = 'idle'\nuntil = '2027-03-31'").unwrap();
    assert_eq!(entry("topic = 'a'\nwhat = 'Idle'\nuntil = 2027-03-31").unwrap(), quoted);
    let as_yaml = "accepted: [{topic: a, what: idle, reason: r, until: 2027-03-31}]";
    assert_eq!(yaml(as_yaml).unwrap(), quoted);
    refused(entry("what = 'idle'\nuntil = 2027-03-31"), "a topic, a group or both");
    refused(entry("topic = 'a'\nwhat = 'ok'\nuntil = 2027-03-31"), "needs no accepting");
    refused(entry("topic = 'a'\nwhat = 'idle'\nuntil = 'March'"), "not a date");
    refused(toml("advice.max_lag = '18446744073709551615s 1000ms'"), "duration");
}

#[test]
fn yaml_keeps_text_that_looks_like_a_number_and_merges_keys() {
    let config = yaml("http: {basic_auth: {username: no, password: 007}}").unwrap();
    let auth = config.http.basic_auth.unwrap();
    assert_eq!((auth.username.as_str(), auth.password), ("no", Some(Secret("007".into()))));
    let merged = yaml("topics: [&a {match: a, owner: web}, {<<: *a, match: b}]");
    assert_eq!(
        merged,
        Ok(yaml("topics: [{match: a, owner: web}, {match: b, owner: web}]").unwrap())
    );
    refused(yaml("log: {}\nlog: {}"), "line 2: log is set twice");
    refused(yaml("log: {}\n---\nhttp: {}"), "more than one");
    refused(yaml("topics: &a [*a]"), "inside what it names");
}

#[test]
fn what_a_copy_from_a_web_page_leaves_behind_is_refused_with_its_place() {
    refused(toml("[log]\nlevel =\u{a0}'info'"), "line 2, column 8");
    refused(toml("[log]\nlevel = “info”"), "the character there is U+201C");
    refused(yaml("```yaml\nlog: {}\n```"), "line 1, column 1");
    refused(yaml("log:\n\u{a0}\u{a0}level: info"), "\\u{a0}level: unknown key");
}

#[test]
fn flags_override_variables_which_override_the_file() {
    let file = b"[http]\nlisten = 'file:1'\nmax_connections = 1\ntimeout = '1s'\n[kafka.properties]\nclient.id = 'file'";
    let environment = [
        ("PARTWISE_HTTP__LISTEN", "variable:2"),
        ("PARTWISE_HTTP__MAX_CONNECTIONS", "2"),
        ("PARTWISE_HTTP__TIMEOUT", ""),
        ("PARTWISE_KAFKA__PROPERTIES__CLIENT_ID", "007"),
    ];
    let flag = Flag { name: "--listen", key: "http.listen", value: "[::1]:3".into() };
    let Config { http, kafka, .. } = load_with("p.toml", file, &environment, &[flag]).unwrap();
    assert_eq!((http.listen.to_string().as_str(), http.max_connections), ("[::1]:3", 2));
    assert_eq!(http.timeout, Duration::from_secs(1));
    assert_eq!(kafka.client_config().unwrap().get("client.id"), Some("007"));
}

#[test]
fn a_list_in_a_variable_is_split_where_no_pattern_needs_the_comma() {
    let expected = toml("sampling.exclude_groups = ['a{1,2}', '[,b]', 'c']");
    for list in ["a{1,2}, [,b],c", r#"["a{1,2}", "[,b]", "c"]"#] {
        assert_eq!(variables(&[("PARTWISE_SAMPLING__EXCLUDE_GROUPS", list)]), expected);
    }
}

#[test]
fn the_variables_of_a_kubernetes_service_are_ignored_but_a_missing_underscore_is_not() {
    let names =
        ["PARTWISE_PORT", "PARTWISE_SERVICE_HOST", "PARTWISE_KAFKA_PORT", "PARTWISE_TOPICS_PORT"];
    assert_eq!(variables(&names.map(|name| (name, "1"))), Ok(Config::default()));
    refused(
        variables(&[("PARTWISE_KAFKA_BOOTSTRAP_SERVERS", "a:1")]),
        "PARTWISE_KAFKA__BOOTSTRAP_SERVERS",
    );
}

#[test]
fn systemds_state_directory_serves_where_no_other_is_named() {
    let systemd = [("STATE_DIRECTORY", "/first:/second")];
    assert_eq!(variables(&systemd).unwrap().state.dir, Some("/first".into()));
    let own = load_with("p.toml", b"state.dir = '/own'", &systemd, &[]);
    assert_eq!(own.unwrap().state.dir, Some("/own".into()));
}

#[test]
fn an_unknown_key_suggests_the_nearest() {
    refused(
        toml("[advice]\nload_facter = 0.5"),
        "advice.load_facter: unknown key; did you mean load_factor?",
    );
    refused(toml("[advise]\ngrowth = 2"), "advise: unknown key; did you mean advice?");
    refused(toml("[kafka]\nbootstrap.servers = 'a:1'"), "did you mean bootstrap_servers?");
    refused(
        yaml("groups: [{match: a}, {match: b, maxLag: 5m}]"),
        "groups[1].maxLag: unknown key; did you mean max_lag?",
    );
    refused(toml("[log]\ncolour = true"), "the keys here are format, level");
    let misspelt = variables(&[("PARTWISE_SAMPLING__INTERVALL", "1s")]);
    refused(
        misspelt,
        "PARTWISE_SAMPLING__INTERVALL: sampling.intervall: unknown key; did you mean interval?",
    );
}

#[test]
fn a_wrong_value_is_refused_with_its_key() {
    let cases = [
        ("advice.load_factor = 1.5", "advice.load_factor: must be above 0 and at most 1, not 1.5"),
        ("advice.load_factor = '80%'", "advice.load_factor: expected a number, not \"80%\""),
        ("advice.growth = nan", "advice.growth: must be above 0"),
        ("advice.brokers = 0", "advice.brokers: must be from 1"),
        ("advice.brokers = 2.5", "advice.brokers: expected a whole number"),
        ("advice.history = '500d'", "advice.history: must be from 1s to 400d, not 500d"),
        ("sampling.interval = 10", "sampling.interval: expected a duration with a unit"),
        ("sampling.interval = '0s'", "sampling.interval: must be from 10ms to 1h, not 0s"),
        ("sampling.probe_budget = -1", "sampling.probe_budget: must be from 0"),
        ("sampling.include_topics = ['*']", "sampling.include_topics[0]: \"*\" is not a regular"),
        ("http.listen = 10308", "http.listen: expected HOST:PORT"),
        ("http.basic_auth.username = 'a'", "needs either password or password_file"),
        ("log.format = 'xml'", "log.format: expected text or json"),
        ("capacity.broker_replicas = 0", "capacity.broker_replicas"),
        ("[topics]\nmatch = 'a'", "double brackets"),
        ("[[topics]]\nowner = 'a'", "topics[0]: the key match is missing"),
        ("[[topics]]\nmatch = \"a\\..*\"", "single quotes"),
        ("[[groups]]\nmatch = 'a'\nprocessing_time = '0s'", "groups[0].processing_time: must be"),
        ("[[advice]]", "advice: expected a section with keys, not a list"),
    ];
    for (text, cause) in cases {
        refused(toml(text), cause);
    }
}

#[test]
fn a_bare_size_is_bytes_whether_or_not_it_is_quoted() {
    let size = |value: &str| toml(&format!("[capacity]\nbroker_disk = {value}"));
    for value in ["1500", "1500.0", "1.5e3", "1_500", "'1500'", "'1.5kB'"] {
        assert_eq!(size(value).unwrap().capacity.broker_disk.unwrap().0, 1500.0, "{value}");
    }
    refused(size("true"), "capacity.broker_disk: \"true\" is not a size");
    refused(size("[1]"), "capacity.broker_disk: expected a single value, not a list");
    refused(toml("[capacity]\nbroker_bandwidth = 10"), "it has no unit");
}

#[test]
fn no_error_quotes_a_secret() {
    let outcomes = [
        toml("[kafka.properties]\n'sasl.password' = hunter2"),
        toml("[kafka.properties]\n'sasl.password' = \"hunter2"),
        toml("[kafka.properties]\n'sasl.password' = 'hunter2'\n'sasl.password' = 'hunter2'"),
        toml("[kafka]\nproperties = 'sasl.password=hunter2'"),
        toml("[kafka]\npassword = 'hunter2'"),
        toml("kafka = 'user:hunter2@host'"),
        toml("[http]\nbasic_auth = 'ops:hunter2'"),
        yaml("kafka:\n  properties:\n    sasl.password: \"hunter2"),
        yaml("kafka:\n  properties:\n    sasl.password:hunter2"),
        yaml("kafka:\n  properties:\n    sasl.password: *hunter2"),
        yaml("kafka:\n  properties:\n    sasl.password: {{hunter2}}"),
        yaml("sasl.password=hunter2"),
        variables(&[("PARTWISE_HTTP__BASIC_AUTH", "ops:hunter2")]),
        variables(&[("PARTWISE_KAFKA__PASSWORD", "hunter2")]),
    ];
    for error in outcomes.map(Result::unwrap_err) {
        assert!(!error.contains("hunter2") && !error.contains('\n'), "{error}");
    }
    let secured = toml(
        "http.basic_auth = { username = 'a', password = 'hunter2' }\nkafka.properties.sasl.password = 'hunter2'",
    );
    assert!(!format!("{:?}", secured.unwrap()).contains("hunter2"));
}

#[test]
fn a_file_that_is_or_would_become_huge_is_refused() {
    refused(toml(&"#".repeat(file::MAX_BYTES as usize + 1)), "limit of 1 MiB");
    let levels = (0..40).map(|level| format!("a{}: &a{0} [*a{level}, *a{level}]\n", level + 1));
    refused(yaml(&format!("a0: &a0 x\n{}", levels.collect::<String>())), "aliases");
    refused(yaml(&"- ".repeat(100_000)), "nested");
    refused(toml(&format!("a = {}", "[".repeat(100_000))), "recurs");
    refused(toml(&format!("{}a = 1", "a.".repeat(100_000))), "recurs");
}

/// Each section's heading in the reference, with its keys and the cell that gives each default.
fn documented() -> BTreeMap<&'static str, BTreeMap<&'static str, &'static str>> {
    let row = |line: &'static str| {
        let (key, rest) = line.strip_prefix("| `")?.split_once("` | ")?;
        Some((key, rest.split(" |").next()?))
    };
    let section = |text: &'static str| {
        let (heading, body) = text.strip_prefix('`')?.split_once('`')?;
        Some((heading, body.lines().filter_map(row).collect()))
    };
    REFERENCE.split("\n## ").filter_map(section).collect()
}

/// The keys that a section has, as the error for a key that it lacks lists them.
fn keys(heading: &str) -> BTreeSet<String> {
    let error = toml(&format!("{heading}\nzzzzzz = 1")).unwrap_err();
    error.split_once("the keys here are ").unwrap().1.split(", ").map(str::to_owned).collect()
}

#[test]
fn the_reference_lists_every_key_and_no_other() {
    let documented = documented();
    let sections = documented.keys().map(|heading| heading.trim_matches(['[', ']']).to_owned());
    assert_eq!(sections.filter(|name| !name.contains('.')).collect::<BTreeSet<_>>(), keys(""));
    for (heading, rows) in documented {
        assert_eq!(
            rows.into_keys().map(str::to_owned).collect::<BTreeSet<_>>(),
            keys(heading),
            "{heading}"
        );
    }
}

#[test]
fn the_reference_gives_the_true_defaults() {
    for (heading, rows) in documented() {
        let bare =
            format!("{heading}\n{}", if heading.starts_with("[[") { "match = 'a'" } else { "" });
        for (key, cell) in rows {
            if let Some(default) = cell.strip_prefix('`').and_then(|cell| cell.strip_suffix('`')) {
                assert_eq!(
                    toml(&format!("{bare}\n{key} = '{default}'")),
                    Ok(toml(&bare).unwrap()),
                    "{key}"
                );
            }
        }
    }
}

#[test]
fn the_commented_config_shows_every_key_with_its_default_or_an_example() {
    assert_eq!(toml(EXAMPLE), Ok(Config::default()));
    toml(&EXAMPLE.replace("\n#", "\n")).unwrap();
    for paragraph in EXAMPLE.split("\n\n").skip(1) {
        let before_examples = paragraph.split("## For example").next().unwrap();
        let defaults = before_examples.lines().filter(|line| !line.starts_with("##"));
        let text: Vec<_> = defaults.map(|line| line.trim_start_matches('#')).collect();
        assert_eq!(toml(&text.join("\n")), Ok(Config::default()), "{paragraph}");
    }
    // Secrets are not shown, and a token can't stand beside the example's username.
    let is_shown = |key: &&&str| !["password", "bearer_token", "bearer_token_file"].contains(key);
    for key in documented().values().flat_map(BTreeMap::keys).filter(is_shown) {
        assert!(
            EXAMPLE.contains(&format!("#{key} = ")) || EXAMPLE.contains(&format!(".{key}]")),
            "{key}"
        );
    }
}

#[test]
fn each_managed_services_recipe_is_a_config_that_names_it() {
    let recipes = include_str!("../../docs/services.md").split("```toml").skip(1);
    let service = |rest: &str| toml(rest.split("```").next().unwrap()).unwrap().kafka.service;
    let named: BTreeSet<_> = recipes.map(|rest| service(rest).unwrap().into_str()).collect();
    let all = ["aiven", "confluent_cloud", "event_hubs", "msk", "redpanda", "strimzi"];
    assert_eq!(named, all.into());
}
