//! Reads a what-if from a query string.

use crate::model::policy::WhatIf;

/// Far beyond any cluster, and few enough that listing them costs nothing.
const MOST_BROKERS: u32 = 10_000;
/// Beyond this it is a typing mistake.
const MOST_GROWTH: f64 = 1e6;
/// Compiling a pattern takes time in proportion.
const LONGEST_PATTERN: usize = 4_096;

/// A field that a form left empty asks nothing. Other parameters are ignored, as proxies add their own.
pub fn parse(query: &str) -> Result<WhatIf, String> {
    let mut question = WhatIf::default();
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let value = value.trim();
        let wrong = |expected: String| format!("{name} must be {expected}, not {value:?}");
        match &*name {
            _ if value.is_empty() => {}
            "growth" => {
                let growth =
                    value.parse().ok().filter(|&growth| growth > 0.0 && growth <= MOST_GROWTH);
                let expected =
                    || wrong(format!("a factor above 0 and up to {MOST_GROWTH}, such as 1.5"));
                question.growth = Some(growth.ok_or_else(expected)?);
            }
            "brokers" => {
                let brokers =
                    value.parse().ok().filter(|brokers| (1..=MOST_BROKERS).contains(brokers));
                let expected = || wrong(format!("a whole number from 1 to {MOST_BROKERS}"));
                question.brokers = Some(brokers.ok_or_else(expected)?);
            }
            "topics" if value.len() > LONGEST_PATTERN => {
                return Err(format!("topics is longer than the limit of {LONGEST_PATTERN} bytes"));
            }
            "topics" => {
                question.topics = Some(value.parse().map_err(|cause| format!("topics: {cause}"))?)
            }
            _ => {}
        }
    }
    Ok(question)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_is_read_with_its_empty_fields_ignored() {
        assert_eq!(parse("growth=&topics=+&brokers=&utm=1"), Ok(WhatIf::default()));
        let topics = Some("orders\\..*".parse().unwrap());
        let expected = WhatIf { growth: Some(1.5), topics, brokers: Some(5) };
        assert_eq!(parse("growth=1.5&topics=orders%5C..*&brokers=5"), Ok(expected));
    }

    #[test]
    fn nonsense_is_refused_by_name() {
        let queries = ["growth=0", "growth=-1", "growth=NaN", "growth=inf", "growth=x"];
        for query in
            queries.into_iter().chain(["brokers=0", "brokers=10001", "brokers=2.5", "topics=*"])
        {
            let error = parse(query).unwrap_err();
            assert!(error.starts_with(query.split('=').next().unwrap()), "{query}: {error}");
        }
    }
}
