//! Regular expressions that match whole topic and group names.

use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// A regular expression that must match a whole name, so that `orders` does not catch `orders-dlq`.
#[derive(Debug, Clone, SerializeDisplay, DeserializeFromStr, derive_more::Display)]
#[display("{text}")]
pub struct Pattern {
    text: String,
    whole: Regex,
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        self.whole.is_match(name)
    }

    /// The template, with `$1`, `$team` and `${team}` replaced by what those groups capture of the name.
    /// A reference to a group that the pattern lacks stays as it is.
    pub fn expand(&self, name: &str, template: &str) -> String {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$(?:\{(\w+)\}|([0-9]+|\w+))").expect("it is a valid expression")
        });
        let Some(captured) = template.contains('$').then(|| self.whole.captures(name)).flatten()
        else {
            return template.to_owned();
        };
        let replace = |reference: &Captures| {
            let (typed, [group]) = reference.extract();
            let named = || self.whole.capture_names().position(|name| name == Some(group));
            match group.parse().ok().or_else(named).filter(|index| *index < captured.len()) {
                Some(index) => captured.get(index).map_or("", |part| part.as_str()).to_owned(),
                None => typed.to_owned(),
            }
        };
        REFERENCE.replace_all(template, replace).into_owned()
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Pattern, String> {
        // Checked alone first: `a)(b` would be valid once it is wrapped.
        let whole = Regex::new(text).and_then(|_| Regex::new(&format!("^(?s:{text})$")));
        let whole = whole.map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("{text:?} is not a regular expression ({cause}); for \"anything\" write .*")
        })?;
        Ok(Pattern { text: text.to_owned(), whole })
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
    fn a_glob_is_refused_in_one_line_with_the_way_out() {
        let error = "*.orders".parse::<Pattern>().unwrap_err();
        assert!(error.contains("write .*") && !error.contains('\n'), "{error}");
    }
}
