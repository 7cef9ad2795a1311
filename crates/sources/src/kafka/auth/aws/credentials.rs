//! Finds AWS credentials where AWS's own tools do. reqsign reads each place but the profiles.
//!
//! Its own chain passes over a place that fails, and would log in as the machine when a pod's role is
//! refused. Here the first place that is set up decides, and its failure is told.

mod profile;

use anyhow::{Context, Result, bail, ensure};
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential,
    ECSCredentialProvider, EnvCredentialProvider, IMDSv2CredentialProvider, RequestSigner,
    SSOCredentialProvider, StaticCredentialProvider,
};
use reqsign_core::{ProvideCredential, Signer};

use self::profile::Profile;
use super::host::Host;

/// MSK takes the session's name for part of the principal, so it must not change between logins.
const SESSION_NAME: &str = "partwise";
/// Profiles that name each other as their source would never end.
const MOST_SOURCE_PROFILES: usize = 8;

/// The settings besides keys, a process and a role with which a profile says who to be.
const NAMING_AN_IDENTITY: [&str; 6] = [
    "sso_session",
    "sso_start_url",
    "sso_account_id",
    "login_session",
    "web_identity_token_file",
    "source_profile",
];

pub struct Role {
    pub arn: String,
    pub session_name: Option<String>,
    pub external_id: Option<String>,
}

impl Role {
    fn session_name(&self) -> String {
        self.session_name.as_deref().unwrap_or(SESSION_NAME).to_owned()
    }

    fn principal(&self) -> String {
        format!("{} in the session {}", self.arn, self.session_name())
    }
}

pub struct Identity {
    pub keys: Credential,
    /// Whose they are, in words. It stays the same only while MSK is sure to see the same principal:
    /// new keys from a container may belong to a session of another name.
    pub principal: String,
}

impl Identity {
    fn of_key(keys: Credential, place: &str) -> Identity {
        Identity { principal: format!("the key {} from {place}", keys.access_key_id), keys }
    }
}

pub struct Chain<'a> {
    pub host: Host,
    pub sts_region: &'a str,
}

type Found = Result<Option<Identity>>;

impl Chain<'_> {
    /// The keys or the profile that the config names, or else the first that the machine has.
    pub fn find(&self, keys: Option<&Credential>, profile: Option<&str>) -> Result<Identity> {
        if let Some(keys) = keys {
            return Ok(Identity::of_key(keys.clone(), "the config"));
        }
        if let Some(name) = profile {
            return self.named_profile(name);
        }
        let places: [fn(&Self) -> Found; 5] =
            [Self::environment, Self::pod, Self::default_profile, Self::container, Self::instance];
        let found = places.into_iter().find_map(|place| place(self).transpose());
        found.context(
            "no AWS credentials in the environment, a web identity, a profile, the container or the instance",
        )?
    }

    pub fn assume(&self, role: &Role, caller: &Identity) -> Result<Identity> {
        let keys = &caller.keys;
        let mut source =
            StaticCredentialProvider::new(&keys.access_key_id, &keys.secret_access_key);
        if let Some(token) = &keys.session_token {
            source = source.with_session_token(token);
        }
        let signer = RequestSigner::new("sts", self.sts_region);
        let signer = Signer::new(self.host.context.clone(), source, signer);
        let mut sts = AssumeRoleCredentialProvider::new(role.arn.clone(), signer)
            .with_role_session_name(role.session_name())
            .with_region(self.sts_region.to_owned())
            .with_regional_sts_endpoint();
        if let Some(id) = &role.external_id {
            sts = sts.with_external_id(id.clone());
        }
        self.ask_sts(sts, role, &caller.principal)
    }

    fn environment(&self) -> Found {
        let is_set = |name| self.host.context.env_var(name).is_some();
        ensure!(
            !is_set("AWS_ACCESS_KEY_ID") || is_set("AWS_SECRET_ACCESS_KEY"),
            "AWS_ACCESS_KEY_ID is set without AWS_SECRET_ACCESS_KEY"
        );
        self.keys_from(EnvCredentialProvider::new(), "the environment")
    }

    /// The variables that EKS sets for a service account with a role.
    fn pod(&self) -> Found {
        let variable = |name| self.host.context.env_var(name);
        let given = variable("AWS_ROLE_ARN").zip(variable("AWS_WEB_IDENTITY_TOKEN_FILE"));
        let Some((arn, token_file)) = given else { return Ok(None) };
        let role = Role { arn, session_name: variable("AWS_ROLE_SESSION_NAME"), external_id: None };
        self.web_identity(&role, &token_file).map(Some)
    }

    /// ECS, and EKS Pod Identity.
    fn container(&self) -> Found {
        self.keys_from(ECSCredentialProvider::new(), "the container")
    }

    fn instance(&self) -> Found {
        let found = self.keys_from(IMDSv2CredentialProvider::new(), "the instance");
        found.context("none in the environment, a web identity, a profile or the container")
    }

    fn web_identity(&self, role: &Role, token_file: &str) -> Result<Identity> {
        let sts = AssumeRoleWithWebIdentityCredentialProvider::with_config(
            role.arn.clone(),
            token_file.into(),
        )
        .with_role_session_name(role.session_name())
        .with_region(self.sts_region.to_owned())
        .with_regional_sts_endpoint();
        self.ask_sts(sts, role, "the web identity")
    }

    fn default_profile(&self) -> Found {
        match profile::named_by_environment(&self.host) {
            Some(name) => self.named_profile(&name).map(Some),
            None => self.profile("default", 0),
        }
    }

    fn named_profile(&self, name: &str) -> Result<Identity> {
        let missing = || format!("the AWS profile {name} is missing, or has no credentials");
        self.profile(name, 0)?.with_context(missing)
    }

    /// `depth` counts the profiles that led here through `source_profile`.
    fn profile(&self, name: &str, depth: usize) -> Found {
        let profile = Profile::read(&self.host, name)?;
        let setting = |key| profile.get(key).map(str::to_owned);
        let Some(arn) = setting("role_arn") else { return self.keys_in(&profile) };
        let role = Role {
            arn,
            session_name: setting("role_session_name"),
            external_id: setting("external_id"),
        };
        if let Some(token_file) = profile.get("web_identity_token_file") {
            return self.web_identity(&role, token_file).map(Some);
        }
        ensure!(depth < MOST_SOURCE_PROFILES, "the AWS profile {name} leads back to itself");
        let caller = match (profile.get("source_profile"), profile.get("credential_source")) {
            (Some(source), _) if source == name => self.keys_in(&profile),
            (Some(source), _) => self.profile(source, depth + 1),
            (_, Some("Environment")) => self.environment(),
            (_, Some("EcsContainer")) => self.container(),
            (_, Some("Ec2InstanceMetadata")) => {
                self.keys_from(IMDSv2CredentialProvider::new(), "the instance")
            }
            _ => bail!(
                "the AWS profile {name} has a role, and needs source_profile or credential_source"
            ),
        };
        let caller = caller?
            .with_context(|| format!("the source of the AWS profile {name} has no credentials"))?;
        self.assume(&role, &caller).map(Some)
    }

    /// `None` only if the profile says nothing of whose credentials to use.
    fn keys_in(&self, profile: &Profile) -> Found {
        let place = format!("the profile {}", profile.name);
        let failure = || format!("no AWS credentials from {place}");
        let keys = match profile.keys().with_context(failure)? {
            None => profile.keys_from_process(&self.host).with_context(failure)?,
            keys => keys,
        };
        if let Some(keys) = keys {
            return Ok(Some(Identity::of_key(keys, &place)));
        }
        let Some(key) = NAMING_AN_IDENTITY.into_iter().find(|key| profile.get(key).is_some())
        else {
            return Ok(None);
        };
        let sign_on = SSOCredentialProvider::new().with_profile(&profile.name);
        let identity = self.keys_from(sign_on, &place)?.with_context(|| {
            format!(
                "partwise cannot log in with the {key} of {place}; use another profile, with \
                 credential_process = aws configure export-credentials --profile {}",
                profile.name
            )
        })?;
        Ok(Some(identity))
    }

    fn keys_from(
        &self,
        provider: impl ProvideCredential<Credential = Credential>,
        place: &str,
    ) -> Found {
        let keys = self.host.run(provider.provide_credential(&self.host.context));
        let keys = keys.with_context(|| format!("no AWS credentials from {place}"))?;
        Ok(keys.map(|keys| Identity::of_key(keys, place)))
    }

    fn ask_sts(
        &self,
        sts: impl ProvideCredential<Credential = Credential>,
        role: &Role,
        caller: &str,
    ) -> Result<Identity> {
        let keys = self.host.run(sts.provide_credential(&self.host.context));
        let keys = keys.and_then(|keys| keys.context("STS gave no credentials"));
        let keys = keys.with_context(|| format!("{caller} cannot assume {}", role.arn))?;
        Ok(Identity { keys, principal: role.principal() })
    }
}

/// From `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile.
pub fn configured_region(host: &Host, profile: Option<&str>) -> Result<Option<String>> {
    let variable = |name| host.context.env_var(name);
    if let Some(region) = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")) {
        return Ok(Some(region));
    }
    let name = profile.map(str::to_owned).or_else(|| profile::named_by_environment(host));
    let profile = Profile::read(host, name.as_deref().unwrap_or("default"))?;
    Ok(profile.get("region").map(str::to_owned))
}
