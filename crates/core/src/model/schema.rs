//! The JSON Schemas of the types that write or read themselves by hand. All others derive theirs.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use strum::VariantArray;

use super::capacity::Date;
use super::concern::Concern;
use super::condition::ConditionKind;
use super::pattern::Pattern;
use super::time::Timestamp;
use super::units::{Bytes, BytesPerSecond};
use super::worst::Worst;
use super::{Name, NameMap};

/// Each of these types is written as a string, of which its keywords say more.
macro_rules! strings {
    ($($name:ident { $($keywords:tt)* })*) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", $($keywords)* })
            }
        }
    )*};
}

strings! {
    Name { "description": "The name of a topic, a group or a member. It is untrusted text." }
    Timestamp { "format": "date-time" }
    Date { "description": "A day in UTC.", "pattern": r"^\d{4}-\d{2}-\d{2}$" }
    Pattern { "description": "A regular expression that must match a whole name." }
    Bytes { "description": "A size, such as 2kB or 1MiB." }
    BytesPerSecond { "description": "A bandwidth, such as 10MB/s." }
    Concern {
        "description": "A trouble, a status, a doubt about the future, or the kind of a finding.",
        "enum": concerns()
    }
    ConditionKind { "enum": ConditionKind::VARIANTS }
    Worst {
        "description": "Worst first. `unknown` says that no problem is known, but that offsets could not be read.",
        "enum": Worst::all()
    }
}

fn concerns() -> BTreeSet<&'static str> {
    let findings = ConditionKind::VARIANTS.iter().map(|kind| kind.into_str());
    Concern::main().map(Concern::into_str).chain(findings).collect()
}

impl<V: JsonSchema> JsonSchema for NameMap<V> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        BTreeMap::<String, V>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        BTreeMap::<String, V>::json_schema(generator)
    }
}
