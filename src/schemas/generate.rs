//! Makes the schemas from the types. They are of draft 7, the latest that Helm 3 reads.

use std::time::Duration;

use partwise_core::model::review::Review;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use crate::config::Config;

fn review() -> Schema {
    SchemaSettings::draft07().for_serialize().into_generator().into_root_schema_for::<Review>()
}

/// It has no references, so that the Helm chart's schema can hold it as it is.
fn config() -> Schema {
    SchemaSettings::draft07()
        .for_deserialize()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(duration_as_text))
        .with_transform(RecursiveTransform(as_people_write_it))
        .into_generator()
        .into_root_schema_for::<Config>()
}

/// schemars describes a `Duration` as serde reads one, and the config has `10s`.
fn duration_as_text(schema: &mut Schema) {
    if schema.pointer("/properties/nanos").is_none() {
        return;
    }
    schema.remove("properties");
    schema.remove("required");
    schema.insert("type".into(), "string".into());
    schema.insert("pattern".into(), r"^\s*[0-9]".into());
    let default =
        schema.remove("default").and_then(|it| serde_json::from_value::<Duration>(it).ok());
    if let Some(default) = default {
        schema.insert("default".into(), humantime::format_duration(default).to_string().into());
    }
}

/// Allows what `config::decode` does: a number or a boolean in quotes, text without them, a list as one
/// text with commas, and a key with nothing after it.
fn as_people_write_it(schema: &mut Schema) {
    let declared = match schema.get("type") {
        Some(Value::Array(types)) => types[0].clone(),
        Some(one) => one.clone(),
        None => return,
    };
    let holds_sections = schema.pointer("/items/properties").is_some();
    let is_any_text = schema.get("pattern").is_none() && schema.get("enum").is_none();
    let (others, pattern): (&[&str], _) = match declared.as_str() {
        Some("integer") => (&["string"], Some(r"^\s*[0-9_]+\s*$")),
        Some("number") => (&["string"], Some(r"^\s*[-+0-9.eE]+\s*$")),
        Some("boolean") => (&["string"], Some("^(true|false|yes|no|on|off)$")),
        Some("string") if is_any_text => (&["number", "boolean"], None),
        Some("array") if !holds_sections => (&["string", "number"], None),
        Some("null") => return,
        _ => (&[], None),
    };
    let types = [declared].into_iter().chain(others.iter().map(|it| json!(it)));
    schema.insert("type".into(), types.chain([json!("null")]).collect());
    if let Some(pattern) = pattern {
        schema.insert("pattern".into(), pattern.into());
    }
}

#[test]
fn the_shipped_schemas_are_those_of_the_types() {
    for (name, mut schema) in [("review", review()), ("config", config())] {
        schema.insert("title".into(), format!("partwise's {name}").into());
        let path = format!("{}/schemas/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let expected = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, expected).unwrap();
        } else {
            assert!(
                std::fs::read_to_string(&path).unwrap() == expected,
                "{path} is out of date: UPDATE_DOCS=1 cargo test --workspace --lib schemas && tools/sync-chart"
            );
        }
    }
}
