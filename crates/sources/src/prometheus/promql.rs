//! Writes PromQL. Whatever comes from the cluster or from a selector goes in as a quoted string.

use std::fmt;
use std::sync::LazyLock;

use partwise_core::model::time::Seconds;
use regex::Regex;
use serde::Deserialize;

/// Label matchers, all of which must hold.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Selector(Vec<String>);

impl Selector {
    /// `matchers` is PromQL of our own, such as `__name__="up"`.
    pub fn and(&self, matchers: &str) -> Selector {
        Selector([matchers.to_owned()].into_iter().chain(self.0.iter().cloned()).collect())
    }

    /// Google's managed Prometheus takes no regular expression for a name, so each has its own selector.
    pub fn named(&self, metric: &str) -> Selector {
        self.among("__name__", [metric])
    }

    /// The label has one of these values.
    pub fn among<'a>(&self, label: &str, values: impl IntoIterator<Item = &'a str>) -> Selector {
        self.and(&match &Vec::from_iter(values)[..] {
            [only] => format!("{label}={}", quoted(only)),
            several => {
                let escaped: Vec<String> = several.iter().copied().map(regex::escape).collect();
                format!("{label}=~{}", quoted(&escaped.join("|")))
            }
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// With a range, as `rate` takes it.
    pub fn over(&self, seconds: Seconds) -> String {
        format!("{self}[{}s]", seconds.ceil().max(1.0))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}}}", self.0.join(","))
    }
}

/// Takes PromQL's matchers, with or without their braces, and values whose quotes a shell has eaten.
impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Selector, String> {
        static MATCHER: LazyLock<Regex> = LazyLock::new(|| {
            let value = r#""((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s,"'{}~=\p{Pi}\p{Pf}]+)"#;
            Regex::new(&format!(
                r"^\s*([A-Za-z_][A-Za-z0-9_]*)\s*(=~|!~|!=|=)\s*(?:{value})\s*(?:,|$)"
            ))
            .expect("it is valid")
        });
        let whole = text.trim();
        let inner = whole.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let (mut rest, mut matchers) = (inner.unwrap_or(whole), Vec::new());
        while !rest.trim().is_empty() {
            let Some(parts) = MATCHER.captures(rest) else {
                return Err(format!(r#"expected matchers such as cluster="eu", not {text:?}"#));
            };
            let value = match (parts.get(3), parts.get(4).or(parts.get(5))) {
                (Some(escaped), _) => format!("\"{}\"", escaped.as_str()),
                (None, literal) => quoted(literal.map_or("", |text| text.as_str())),
            };
            matchers.push(format!("{}{}{value}", &parts[1], &parts[2]));
            rest = &rest[parts[0].len()..];
        }
        Ok(Selector(matchers))
    }
}

/// JSON's escapes are also PromQL's. Its lexer takes a bare U+FFFD for broken UTF-8.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{fffd}', r"\ufffd")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<String, String> {
        Selector::try_from(text.to_owned()).map(|selector| selector.to_string())
    }

    #[test]
    fn a_selector_means_the_same_however_it_was_typed() {
        for text in [r#"a="x",b=~"y.*""#, r#" { a = 'x', b=~"y.*", } "#, "a=x,b=~y.*"] {
            assert_eq!(parsed(text).unwrap(), r#"{a="x",b=~"y.*"}"#, "{text}");
        }
        assert_eq!(parsed("").unwrap(), "{}");
    }

    #[test]
    fn what_is_not_a_list_of_matchers_is_refused() {
        for text in ["eu", "a=“x”", r#"a="x"} or {b="y""#, r#"a="x" b="y""#, "a==x", r#"up{a="x"}"#]
        {
            assert!(parsed(text).is_err(), "{text}");
        }
    }

    #[test]
    fn names_stay_inside_their_quotes() {
        let selector = Selector::default().among("g", ["a\"} or {\\\n"]).among("t", ["a.b", "c|d"]);
        assert_eq!(selector.to_string(), r#"{t=~"a\\.b|c\\|d",g="a\"} or {\\\n"}"#);
    }
}
