//! Regular expressions that match whole topic and group names.

use std::str::FromStr;
use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex, bytes};
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// With its repetitions written out, a pattern may have this many parts, besides four for each of its
/// characters. Kafka's rule for names, `[\w.-]{1,249}`, has 1,245.
const MOST_PARTS: usize = 5_000;

/// A regular expression that must match a whole name, so that `orders` does not catch `orders-dlq`.
///
/// There may be thousands, each tried on every name. So one is compiled only once a name has its start
/// and its end.
#[derive(Debug, Clone, SerializeDisplay, DeserializeFromStr, derive_more::Display)]
#[display("{text}")]
pub struct Pattern {
    text: String,
    /// What every name that matches must start and end with.
    prefix: Box<[u8]>,
    suffix: Box<[u8]>,
    /// It has a class such as `[äö]` or `\p{L}`.
    needs_unicode: bool,
    /// For names in ASCII, as all topics' are. `\w` is a thousand times smaller without Unicode.
    for_ascii: OnceLock<Option<bytes::Regex>>,
    for_unicode: OnceLock<Option<bytes::Regex>>,
}

impl Pattern {
    #[inline]
    pub fn matches(&self, name: &str) -> bool {
        let bytes = name.as_bytes();
        let may_match = bytes.starts_with(&self.prefix) && bytes.ends_with(&self.suffix);
        may_match && self.regex_for(name).is_some_and(|regex| regex.is_match(bytes))
    }

    fn regex_for(&self, name: &str) -> Option<&bytes::Regex> {
        let compile = |unicode| {
            // The line end closes a comment in a pattern with `(?x)`, and is then itself ignored.
            let whole = format!("^(?s:{}(?x)\n)$", self.text);
            bytes::RegexBuilder::new(&whole).unicode(unicode).build().ok()
        };
        // With Unicode, a pattern may be too large to compile.
        if !name.is_ascii()
            && let Some(regex) = self.for_unicode.get_or_init(|| compile(true))
        {
            return Some(regex);
        }
        self.for_ascii.get_or_init(|| compile(self.needs_unicode)).as_ref()
    }

    /// The template, with `$1`, `$team` and `${team}` replaced by what those groups capture of the name.
    /// A reference to a group that the pattern lacks stays as it is.
    pub fn expand(&self, name: &str, template: &str) -> String {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$(?:\{(\w+)\}|([0-9]+|\w+))").expect("it is a valid expression")
        });
        if !template.contains('$') {
            return template.to_owned();
        }
        let Some(regex) = self.regex_for(name) else { return template.to_owned() };
        let Some(captured) = regex.captures(name.as_bytes()) else { return template.to_owned() };
        let replace = |reference: &Captures| {
            let (typed, [group]) = reference.extract();
            let named = || regex.capture_names().position(|name| name == Some(group));
            match group.parse().ok().or_else(named).filter(|index| *index < captured.len()) {
                Some(index) => {
                    let part = captured.get(index).map_or(&[][..], |part| part.as_bytes());
                    String::from_utf8_lossy(part).into_owned()
                }
                None => typed.to_owned(),
            }
        };
        REFERENCE.replace_all(template, replace).into_owned()
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Pattern, String> {
        let parse = |unicode| {
            let mut parser =
                regex_syntax::ParserBuilder::new().unicode(unicode).utf8(false).build();
            parser.parse(text).map_err(|error| syntax_error(text, &error))
        };
        let (tree, needs_unicode) = match parse(false) {
            Ok(tree) => (tree, false),
            Err(_) => (parse(true)?, true),
        };
        if parts(&tree) > MOST_PARTS + 4 * text.len() {
            return Err(format!(
                "{text:?} is too large a regular expression; repeat with + or * in place of a count"
            ));
        }
        let sequence = match tree.kind() {
            HirKind::Concat(sequence) => &sequence[..],
            _ => std::slice::from_ref(&tree),
        };
        let literal = |part: Option<&Hir>| match part.map(Hir::kind) {
            // Other letters may have other forms, as `(?i)é` has `É`.
            Some(HirKind::Literal(literal)) if literal.0.is_ascii() => literal.0.clone(),
            _ => Box::default(),
        };
        Ok(Pattern {
            text: text.to_owned(),
            prefix: literal(sequence.first()),
            suffix: literal(sequence.last()),
            needs_unicode,
            for_ascii: OnceLock::new(),
            for_unicode: OnceLock::new(),
        })
    }
}

fn syntax_error(text: &str, error: &regex_syntax::Error) -> String {
    let cause = match error {
        regex_syntax::Error::Parse(error) => error.kind().to_string(),
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        other => other.to_string(),
    };
    format!("{text:?} is not a regular expression ({cause}); for \"anything\" write .*")
}

/// The characters and ranges of a pattern, with each repetition written out. Its memory goes by that.
fn parts(tree: &Hir) -> usize {
    let within = tree.kind().subs().iter().map(parts).fold(0, usize::saturating_add);
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Bytes(class)) => class.ranges().len(),
        HirKind::Class(Class::Unicode(class)) => class.ranges().len(),
        HirKind::Repetition(it) => within.saturating_mul(it.max.unwrap_or(it.min).max(1) as usize),
        _ => within.max(1),
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        self.text == other.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_names_only() {
        let pattern: Pattern = "orders|payments".parse().unwrap();
        assert!(pattern.matches("orders") && pattern.matches("payments"));
        assert!(!pattern.matches("orders-dlq") && !pattern.matches("old-payments"));
    }

    #[test]
    fn a_template_takes_groups_by_number_or_name_and_keeps_other_dollars() {
        let pattern: Pattern = r"(?<team>\w+)\.(eu)?.*".parse().unwrap();
        let expanded = ["$1_oncall", "team-${team}$2", "$team", "$ops $3 $"]
            .map(|template| pattern.expand("shop.orders", template));
        assert_eq!(expanded, ["shop_oncall", "team-shop", "shop", "$ops $3 $"]);
    }

    #[test]
    fn kafkas_rule_for_names_is_a_pattern_and_one_that_would_be_huge_is_refused() {
        assert!(r"[\w.-]{1,249}".parse::<Pattern>().unwrap().matches("orders.eu-1"));
        for huge in [r"(?u)[\w.-]{1,200}", r"(\w{100}){100}", r"\p{L}{200}"] {
            assert!(huge.parse::<Pattern>().unwrap_err().contains("too large"), "{huge}");
        }
    }

    #[test]
    fn a_group_may_have_any_letters() {
        for text in [r"\w+", "caf.", "caf[éè]", r"\p{L}+", "(?i)CAFÉ", "café"] {
            assert!(text.parse::<Pattern>().unwrap().matches("café"), "{text}");
        }
    }

    #[test]
    fn a_glob_is_refused_in_one_line_with_the_way_out() {
        let error = "*.orders".parse::<Pattern>().unwrap_err();
        assert!(error.contains("write .*") && !error.contains('\n'), "{error}");
    }
}
