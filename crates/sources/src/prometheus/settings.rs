//! The `[prometheus]` section.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use partwise_core::model::time::typed_duration;
use serde::Deserialize;
use smart_default::SmartDefault;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, header::AUTHORIZATION};

use super::promql::Selector;
use crate::io::secret::Secret;
use crate::io::{file, http};

#[derive(Debug, Clone, PartialEq, Deserialize, SmartDefault)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct PrometheusSettings {
    pub url: Option<Address>,
    /// Picks one cluster's exporter.
    pub selector: Selector,
    /// Picks the applications of that cluster.
    pub client_selector: Selector,
    /// How far back the daemon imports. Zero switches that off.
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs(30 * 86_400))]
    pub history: Duration,
    #[default(true)]
    pub client_metrics: bool,
    /// For one query.
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs(60))]
    pub timeout: Duration,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub password_file: Option<PathBuf>,
    pub bearer_token: Option<Secret>,
    pub bearer_token_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub headers: BTreeMap<String, Secret>,
}

impl PrometheusSettings {
    /// Makes a relative path mean the file beside the config, if there is one of that name.
    pub fn resolve_paths(&mut self, directory: &Path) {
        let paths = [&mut self.password_file, &mut self.bearer_token_file, &mut self.ca_file];
        for path in paths.into_iter().flatten() {
            *path = file::beside(directory, path);
        }
    }

    /// A file that the settings name, and that this machine lacks.
    pub fn absent_source(&self) -> Option<String> {
        let paths = [&self.password_file, &self.bearer_token_file, &self.ca_file];
        file::first_absent(paths.into_iter().filter_map(Option::as_deref))
    }

    /// What every request carries. Files are read each time, since tokens are rotated.
    pub fn request_headers(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for (name, Secret(value)) in &self.headers {
            // The name of an environment variable can't hold a hyphen.
            let parsed = HeaderName::try_from(name.trim().replace('_', "-"));
            let parsed = parsed.map_err(|_| anyhow!("a header's name is not valid in HTTP"))?;
            headers.insert(parsed, header_value(value).with_context(|| format!("header {name}"))?);
        }
        if let Some(login) = self.login()? {
            headers.insert(AUTHORIZATION, header_value(&login).context("the bearer token")?);
        }
        Ok(headers)
    }

    fn login(&self) -> Result<Option<String>> {
        let password = secret("password", &self.password, &self.password_file)?;
        let token = secret("bearer_token", &self.bearer_token, &self.bearer_token_file)?;
        ensure!(self.username.is_some() || password.is_none(), "a password needs a username");
        let in_url = self.url.as_ref().and_then(|url| url.login.clone());
        let basic = match &self.username {
            Some(user) => Some((user.clone(), password.context("a username needs a password")?)),
            None => in_url.map(|(user, Secret(password))| (user, password)),
        };
        ensure!(basic.is_none() || token.is_none(), "give a password or a bearer token, not both");
        let basic = basic.map(|(user, password)| http::basic_auth(&user, &password));
        Ok(basic.or(token.map(|token| format!("Bearer {}", token.trim()))))
    }
}

fn secret(key: &str, given: &Option<Secret>, path: &Option<PathBuf>) -> Result<Option<String>> {
    ensure!(given.is_none() || path.is_none(), "give {key} or {key}_file, not both");
    let read = path.as_deref().map(file::secret).transpose().context(format!("{key}_file"))?;
    Ok(read.or(given.clone().map(|secret| secret.0)))
}

fn header_value(text: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(text.trim()).context("it holds a line break")?;
    value.set_sensitive(true);
    Ok(value)
}

/// Where Prometheus is, from an address as people paste it.
#[derive(Debug, Clone, PartialEq, Deserialize, derive_more::Display)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[display("{root}")]
#[serde(try_from = "String")]
pub struct Address {
    /// Without a login, so that errors may quote it.
    root: String,
    login: Option<(String, Secret)>,
}

impl Address {
    /// The region of Amazon's managed Prometheus, as in `aps-workspaces.eu-west-1.amazonaws.com`.
    pub fn aws_region(&self) -> Option<String> {
        let uri: ureq::http::Uri = self.root.parse().ok()?;
        let host = uri.host()?;
        let is_amazons = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"]
            .iter()
            .any(|end| host.ends_with(end));
        let mut from_service =
            host.split('.').skip_while(|label| !label.starts_with("aps-workspaces"));
        if is_amazons { from_service.nth(1).map(str::to_owned) } else { None }
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Address, String> {
        let wrong = || "expected an address such as http://prometheus:9090".to_owned();
        let (root, login) = http::split_url(&text).ok_or_else(wrong)?;
        // The page or the API that was open in the browser.
        let pages =
            ["/api/v1/query_range", "/api/v1/query", "/api/v1", "/graph", "/query", "/vmui"];
        let root = pages.iter().find_map(|page| root.strip_suffix(page)).unwrap_or(&root);
        root.parse::<ureq::http::Uri>().map_err(|_| wrong())?;
        let login = login.map(|(user, password)| (user, Secret(password)));
        Ok(Address { root: root.to_owned(), login })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_works_however_it_was_pasted_and_never_shows_its_login() {
        for url in ["p:9090/m", "http://p:9090/m/graph?g0.expr=up", "http://a:b@p:9090/m/api/v1/"] {
            assert_eq!(Address::try_from(url.to_owned()).unwrap().to_string(), "http://p:9090/m");
        }
        assert!(Address::try_from("ftp://p".to_owned()).is_err());
    }

    #[test]
    fn only_amazons_own_addresses_have_a_region() {
        let region = |host: &str| {
            Address::try_from(format!("https://{host}/workspaces/ws-1")).unwrap().aws_region()
        };
        for host in [
            "aps-workspaces.eu-west-1.amazonaws.com",
            "vpce-1.aps-workspaces.eu-west-1.vpce.amazonaws.com",
        ] {
            assert_eq!(region(host).as_deref(), Some("eu-west-1"));
        }
        assert_eq!(
            ["aps-workspaces.eu-west-1.example.com", "a.elb.amazonaws.com"].map(region),
            [None, None]
        );
    }

    #[test]
    fn logins_and_headers_become_request_headers() {
        let headers = |text: &str| toml::from_str::<PrometheusSettings>(text)?.request_headers();
        let bearer = headers("bearer_token = 't'\nheaders.x_scope_orgid = 'eu'").unwrap();
        assert!(bearer["authorization"] == "Bearer t" && bearer["X-Scope-OrgID"] == "eu");
        assert_eq!(headers("url = 'http://a:b@p'").unwrap()["authorization"], "Basic YTpi");
        for (wrong, cause) in [
            ("username = 'a'", "needs a password"),
            ("username = 'a'\npassword_file = ''", "password_file: the path is empty"),
            ("bearer_token_file = ''", "bearer_token_file: the path is empty"),
            ("url = 'http://a:b@p'\nbearer_token = 't'", "not both"),
            ("headers.a = \"hunter\\n2\"", "line break"),
        ] {
            let error = format!("{:#}", headers(wrong).unwrap_err());
            assert!(error.contains(cause) && !error.contains("hunter"), "{error}");
        }
    }
}
