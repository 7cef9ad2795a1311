//! Answers whether a step's condition holds.

use hyper::StatusCode;
use hyper::http::request::Parts;
use partwise_core::model::step::Until;

use super::Site;
use super::routes::Refusal;

/// The answer as JSON.
pub fn answer(site: &Site, request: &Parts) -> Result<String, Refusal> {
    let refusal = |cause: String| (StatusCode::BAD_REQUEST, cause);
    let mut pairs = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    let Some((_, text)) = pairs.find(|(name, _)| name == "until") else {
        return Err(refusal("until is missing; give a step's condition as JSON".into()));
    };
    let until: Until =
        serde_json::from_str(&text).map_err(|error| refusal(format!("until: {error}")))?;
    let check = site.published.read().snapshot.check(&until);
    Ok(serde_json::json!(check).to_string())
}
