//! An OAUTHBEARER token, whoever issued it.

#[derive(Clone, PartialEq)]
pub struct Token {
    pub value: String,
    /// A broker lets a connection log in again only as the same principal.
    pub principal: String,
    /// Milliseconds since the Unix epoch.
    pub expires_ms: i64,
    pub extensions: Vec<(String, String)>,
}
