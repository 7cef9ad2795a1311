//! Signs MSK's token: the URL of a request to connect, presigned with Signature Version 4.
//!
//! Nobody ever makes that request. reqsign can't sign it, since it presigns only with the payload left
//! unsigned, and MSK wants the digest of an empty one.

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use openssl::hash::MessageDigest;
use openssl::sha::sha256;
use partwise_core::model::time::Time;
use reqsign_aws_v4::Credential;

use super::host::hmac;

/// CloudTrail shows it.
pub const USER_AGENT: &str = concat!("partwise/", env!("CARGO_PKG_VERSION"));

const ALGORITHM: &str = "AWS4-HMAC-SHA256";

pub fn token(
    keys: &Credential,
    region: &str,
    now: Time,
    seconds: i64,
    user_agent: &str,
) -> Result<String> {
    let (host, time) =
        (format!("kafka.{region}.amazonaws.com"), now.rfc3339().replace(['-', ':'], ""));
    let scope = [&time[.."YYYYMMDD".len()], region, "kafka-cluster", "aws4_request"];
    let mut query = vec![
        parameter("Action", "kafka-cluster:Connect"),
        parameter("X-Amz-Algorithm", ALGORITHM),
        parameter("X-Amz-Credential", &format!("{}/{}", keys.access_key_id, scope.join("/"))),
        parameter("X-Amz-Date", &time),
        parameter("X-Amz-Expires", &seconds.to_string()),
        parameter("X-Amz-SignedHeaders", "host"),
    ];
    query.extend(keys.session_token.iter().map(|token| parameter("X-Amz-Security-Token", token)));
    let unsigned = query.join("&");
    query.sort();
    let request =
        format!("GET\n/\n{}\nhost:{host}\n\nhost\n{}", query.join("&"), hex(&sha256(b"")));
    let message =
        format!("{ALGORITHM}\n{time}\n{}\n{}", scope.join("/"), hex(&sha256(request.as_bytes())));

    // Each part of the scope narrows the key, and the last key signs the message.
    let mut signature = format!("AWS4{}", keys.secret_access_key).into_bytes();
    for part in scope.into_iter().chain([&*message]) {
        signature = hmac::<32>(MessageDigest::sha256(), &signature, part.as_bytes())?.into();
    }
    let (signature, user_agent) = (hex(&signature), parameter("User-Agent", user_agent));
    let url = format!("https://{host}/?{unsigned}&X-Amz-Signature={signature}&{user_agent}");
    Ok(BASE64_URL_SAFE_NO_PAD.encode(url))
}

/// A form and a signature escape the same characters, but for these three.
fn parameter(name: &str, value: &str) -> String {
    let value: String = form_urlencoded::byte_serialize(value.as_bytes()).collect();
    format!("{name}={}", value.replace('+', "%20").replace('*', "%2A").replace("%7E", "~"))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// `tools/msk-tokens` makes the file.
    #[test]
    fn the_token_equals_that_of_amazons_own_signer() {
        let cases = include_str!("../../../../../../tests/data/msk-tokens.json");
        let cases: Vec<Value> = serde_json::from_str(cases).unwrap();
        assert_eq!(cases.len(), 3);
        for case in cases {
            let text = |key: &str| case[key].as_str().map(str::to_owned);
            let keys = Credential {
                access_key_id: text("access_key_id").unwrap(),
                secret_access_key: text("secret_access_key").unwrap(),
                session_token: text("session_token"),
                expires_in: None,
            };
            let [region, user_agent] = ["region", "user_agent"].map(|key| text(key).unwrap());
            let now = Time(case["time"].as_f64().unwrap());
            assert_eq!(token(&keys, &region, now, 900, &user_agent).ok(), text("token"));
        }
    }
}
