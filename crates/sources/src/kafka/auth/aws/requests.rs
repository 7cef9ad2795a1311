//! Signs HTTP requests to other services of AWS, with the credentials of the default chain.

use std::time::{Duration, Instant};

use anyhow::Result;
use openssl::sha::sha256;
use parking_lot::Mutex;
use reqsign_aws_v4::constants::X_AMZ_CONTENT_SHA_256;
use reqsign_aws_v4::{Credential, RequestSigner};
use reqsign_core::SignRequest;
use ureq::http::request::Parts;

use super::credentials::Chain;
use super::host::Host;
use super::signature::hex;

/// Credentials are looked for afresh this often. Temporary ones are renewed at least five minutes before they end.
const KEPT_FOR: Duration = Duration::from_secs(120);

pub struct AwsSigner {
    service: &'static str,
    region: String,
    keys: Mutex<Option<(Instant, Credential)>>,
}

impl AwsSigner {
    pub fn new(service: &'static str, region: &str) -> AwsSigner {
        AwsSigner { service, region: region.to_owned(), keys: Mutex::new(None) }
    }

    /// Adds the headers of Signature Version 4.
    pub fn sign(&self, head: &mut Parts, body: &[u8]) -> Result<()> {
        let keys = self.keys()?;
        head.headers.insert(X_AMZ_CONTENT_SHA_256, hex(&sha256(body)).try_into()?);
        let (host, signer) = (Host::new(), RequestSigner::new(self.service, &self.region));
        host.run(signer.sign_request(&host.context, head, Some(&keys), None))
    }

    fn keys(&self) -> Result<Credential> {
        let mut kept = self.keys.lock();
        if let Some((found, keys)) = &*kept
            && found.elapsed() < KEPT_FOR
        {
            return Ok(keys.clone());
        }
        let keys = Chain { host: Host::new(), sts_region: &self.region }.find(None, None)?.keys;
        *kept = Some((Instant::now(), keys.clone()));
        Ok(keys)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_covers_the_body_and_names_the_service_and_region() {
        let signer = AwsSigner::new("aps", "eu-west-1");
        let keys = Credential {
            access_key_id: "AKIDEXAMPLE".into(),
            secret_access_key: "secret".into(),
            session_token: Some("session".into()),
            expires_in: None,
        };
        // A time to come keeps the chain from being asked, however slow the test is.
        *signer.keys.lock() = Some((Instant::now() + Duration::from_secs(86_400), keys));
        let request = ureq::http::Request::post("https://example.com/api/v1/query").body(());
        let (mut head, ()) = request.unwrap().into_parts();
        signer.sign(&mut head, b"abc").unwrap();

        let header = |name: &str| head.headers[name].to_str().unwrap();
        assert!(header("x-amz-content-sha256").starts_with("ba7816bf8f01cfea"));
        let signed = "SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-security-token";
        assert!(
            header("authorization").contains(&format!("/eu-west-1/aps/aws4_request, {signed}"))
        );
    }
}
