//! The names by which filters, gates and the config know what is the matter. Each is the severity of
//! one or more conditions.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::VariantArray;

use super::condition::ConditionKind;
use super::review::Status;

/// Harm that is being done now, whatever the status says of size. The order is worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Trouble {
    /// Retention has deleted messages that a group had not read, or is about to.
    LosingData,
    /// Partitions refuse writes.
    Unavailable,
    Stalled,
    FarBehind,
}

/// A trouble, a status, a doubt about the future or a finding. The order is worst first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    SerializeDisplay,
    DeserializeFromStr
)]
pub enum Concern {
    Trouble(Trouble),
    Status(Status),
    /// The evidence points to a shortage, but does not prove one.
    LikelyShort,
    /// Growth will soon use up the partitions.
    Outgrowing,
    /// A finding that is none of the above under another name.
    Finding(ConditionKind),
}

impl Concern {
    pub const WORST: Concern = Concern::Trouble(Trouble::LosingData);

    pub fn into_str(self) -> &'static str {
        match self {
            Concern::Trouble(trouble) => trouble.into_str(),
            Concern::Status(status) => status.into_str(),
            Concern::LikelyShort => "likely_short",
            Concern::Outgrowing => "outgrowing",
            Concern::Finding(kind) => kind.into_str(),
        }
    }

    /// The troubles, the statuses and the two doubts: all but the findings.
    pub fn main() -> impl Iterator<Item = Concern> {
        let troubles = Trouble::VARIANTS.iter().copied().map(Concern::Trouble);
        let statuses = Status::VARIANTS.iter().copied().map(Concern::Status);
        troubles.chain(statuses).chain([Concern::LikelyShort, Concern::Outgrowing])
    }

    /// `ok` and `learning` are statuses like the others, but nothing is the matter.
    pub fn is_calm(self) -> bool {
        matches!(self, Concern::Status(Status::Ok | Status::Learning))
    }

    /// The conditions that go by this name.
    fn kinds(self) -> impl Iterator<Item = ConditionKind> {
        ConditionKind::VARIANTS.iter().copied().filter(move |kind| kind.about().severity == self)
    }

    /// Whether a condition of this kind is only to be expected along with this concern.
    pub fn explains(self, symptom: ConditionKind) -> bool {
        self.kinds().any(|kind| kind.explains(symptom))
    }

    /// Whether `other` is only to be expected along with it, whichever condition that stands for.
    pub fn has_symptom(self, other: Concern) -> bool {
        !other.is_calm() && other.kinds().all(|symptom| self.explains(symptom))
    }
}

impl From<Trouble> for Concern {
    fn from(trouble: Trouble) -> Concern {
        Concern::Trouble(trouble)
    }
}

impl From<Status> for Concern {
    fn from(status: Status) -> Concern {
        Concern::Status(status)
    }
}

impl From<ConditionKind> for Concern {
    fn from(kind: ConditionKind) -> Concern {
        kind.about().severity
    }
}

/// Takes the name of a finding too, and a hyphen or a space for an underscore.
impl FromStr for Concern {
    type Err = String;

    fn from_str(text: &str) -> Result<Concern, String> {
        let name = text.trim().to_lowercase().replace(['-', ' '], "_");
        let main = Concern::main().map(|concern| (concern.into_str(), concern));
        let findings =
            ConditionKind::VARIANTS.iter().map(|kind| (kind.into_str(), Concern::from(*kind)));
        let found = main.chain(findings).find(|(known, _)| *known == name);
        found.map(|(_, concern)| concern).ok_or_else(|| {
            let names: Vec<&str> = Concern::main().map(Concern::into_str).collect();
            format!("{text:?} is not one of {}, nor the kind of a finding", names.join(", "))
        })
    }
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.into_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_concern_is_known_by_the_name_of_its_status_or_finding() {
        for name in ["far_behind", "Far behind", "max-lag-exceeded"] {
            assert_eq!(name.parse(), Ok(Concern::Trouble(Trouble::FarBehind)), "{name}");
        }
        for concern in
            Concern::main().chain(ConditionKind::VARIANTS.iter().copied().map(Concern::from))
        {
            assert_eq!(concern.into_str().parse(), Ok(concern));
        }
        assert!("fine".parse::<Concern>().unwrap_err().contains("stalled"));
    }
}
