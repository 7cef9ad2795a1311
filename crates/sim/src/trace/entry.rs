//! A topic or a group in a sample's line: what was read, or the word for why nothing was.

use std::fmt;

use partwise_core::model::observation::Reading;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const FAILED: &str = "failed";
const NOT_ASKED: &str = "not_asked";

/// Something that a trace holds in a form of its own.
pub trait Written: Clone {
    type Form: Serialize + DeserializeOwned + From<Self> + Into<Self>;
}

/// Each is translated by itself, so that a large sample is never held in both forms.
pub struct Entry<T>(pub Reading<T>);

impl<T: Written> Serialize for Entry<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Reading::Read(value) => T::Form::from(T::clone(value)).serialize(output),
            Reading::NotAsked => output.serialize_str(NOT_ASKED),
            Reading::Failed => output.serialize_str(FAILED),
        }
    }
}

// By hand, because an untagged enum would hide what is wrong inside the object.
impl<'de, T: Written> Deserialize<'de> for Entry<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Entry<T>, D::Error> {
        input.deserialize_any(Entry(Reading::Failed))
    }
}

impl<'de, T: Written> Visitor<'de> for Entry<T> {
    type Value = Entry<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object, {FAILED:?} or {NOT_ASKED:?}")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry<T>, A::Error> {
        let form = T::Form::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Entry(Reading::of(form.into())))
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Entry<T>, E> {
        match word {
            FAILED => Ok(Entry(Reading::Failed)),
            NOT_ASKED => Ok(Entry(Reading::NotAsked)),
            _ => Err(E::invalid_value(de::Unexpected::Str(word), &self)),
        }
    }

    fn visit_unit<E: de::Error>(self) -> Result<Entry<T>, E> {
        Ok(Entry(Reading::Failed))
    }
}
