//! Finds the rules that do nothing on a cluster. Such a rule silently takes an owner or a page away.

use partwise_core::model::pattern::Pattern;
use partwise_core::model::rules::Override;
use partwise_core::model::time::Time;

use super::Config;

/// A sentence for each rule that matches none of these names or is hidden, and for each entry of
/// `[[accepted]]` that names nothing or has lapsed.
pub fn idle_rules(config: &Config, topics: &[&str], groups: &[&str], now: Time) -> Vec<String> {
    let mut warnings = rules("topic", &config.topics, |it| it.pattern.as_ref(), topics);
    warnings.extend(rules("group", &config.groups, |it| it.pattern.as_ref(), groups));
    for (index, entry) in config.accepted.iter().enumerate() {
        for (noun, pattern, names) in
            [("topic", &entry.topic, topics), ("group", &entry.group, groups)]
        {
            if let Some(pattern) =
                pattern.as_ref().filter(|it| !names.iter().any(|name| it.matches(name)))
            {
                warnings
                    .push(format!("accepted[{index}] {}", matches_nothing(noun, pattern, names)));
            }
        }
    }
    warnings.extend(lapsed_acceptances(config, now));
    warnings
}

pub fn lapsed_acceptances(config: &Config, now: Time) -> impl Iterator<Item = String> {
    let lapsed =
        config.accepted.iter().enumerate().filter(move |(_, entry)| entry.has_expired(now));
    lapsed.map(|(index, entry)| {
        format!("accepted[{index}] lapsed on {}: renew or remove it", entry.until)
    })
}

/// `pattern` gives a rule's own. A rule is hidden if, for every name that it matches, the rules before it
/// set all its keys.
fn rules<R: Override>(
    noun: &str,
    rules: &[R],
    pattern: fn(&R) -> Option<&Pattern>,
    names: &[&str],
) -> Vec<String> {
    let mut merged: Vec<R> = names.iter().map(|_| R::default()).collect();
    let mut warnings = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let Some(pattern) = pattern(rule) else { continue };
        let mut example = None;
        let mut has_effect = false;
        for (name, so_far) in names.iter().zip(&mut merged).filter(|(name, _)| rule.matches(name)) {
            example = example.or(Some(name));
            has_effect |= rule.adds_to(so_far);
            *so_far = std::mem::take(so_far).or(rule);
        }
        match example {
            None => {
                warnings.push(format!("{noun}s[{index}] {}", matches_nothing(noun, pattern, names)))
            }
            Some(name) if !has_effect => warnings.push(format!(
                "{noun}s[{index}] ('{pattern}') never applies: earlier rules set all its keys for \
                 {name:.100} and every other {noun} that it matches; move it up"
            )),
            Some(_) => {}
        }
    }
    warnings
}

fn matches_nothing(noun: &str, pattern: &Pattern, names: &[&str]) -> String {
    /// Below this Jaro-Winkler similarity, a suggestion would only mislead.
    const SIMILAR: f64 = 0.85;
    let typed = pattern.to_string().replace('\\', "");
    let scored = names.iter().map(|name| (strsim::jaro_winkler(&typed, name), name));
    let nearest = scored.filter(|(score, _)| *score >= SIMILAR).max_by(|a, b| a.0.total_cmp(&b.0));
    let hint = nearest.map(|(_, name)| format!("; did you mean {name:.100}?")).unwrap_or_default();
    format!("('{pattern}') matches the whole name of no {noun}{hint}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_a_hidden_and_a_lapsed_rule_are_named_and_a_partly_hidden_one_is_not() {
        let config: Config = toml::from_str(
            "groups = [{match = 'biling'}, {match = 'mail.*', owner = 'a'}, \
             {match = 'mailer', owner = 'b'}, {match = 'mailer', sizes = false}, {match = '.*', owner = 'c'}]\n\
             topics = [{match = 'orders', owner = 'a'}]\n\
             accepted = [{topic = 'x', what = 'idle', reason = 'r', until = '2026-01-01'}]",
        )
        .unwrap();
        let warnings = idle_rules(&config, &["orders"], &["billing", "mailer"], Time(2e9));
        let expected = [
            "groups[0] ('biling') matches the whole name of no group; did you mean billing?",
            "groups[2] ('mailer') never applies: earlier rules set all its keys for mailer",
            "accepted[0] ('x') matches the whole name of no topic",
            "accepted[0] lapsed on 2026-01-01",
        ];
        assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
        assert!(
            warnings.iter().zip(expected).all(|(it, start)| it.starts_with(start)),
            "{warnings:#?}"
        );
    }
}
