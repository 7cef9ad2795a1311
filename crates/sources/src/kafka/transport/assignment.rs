//! Decodes a member's assignment on the classic consumer protocol. Any client may have written it.

use anyhow::Result;
use bytes::Bytes;
use partwise_core::model::{Assigned, Name};

use super::wire::Reader;

/// Every version begins with its number and the partitions by topic. One that is malformed counts as
/// empty: the member's commits still show its lag.
pub fn decode(bytes: Bytes) -> Vec<(Name, Assigned)> {
    let mut fields = Reader::new(bytes, false);
    let topics = fields.i16().and_then(|_version| fields.list(topic)).unwrap_or_default();
    // A null reads as an empty name or list.
    topics.into_iter().filter(|(name, all)| !name.is_empty() && !all.is_empty()).collect()
}

/// A topic's name, and the partitions of it that a member has.
pub fn topic(fields: &mut Reader) -> Result<(Name, Assigned)> {
    Ok((fields.text()?.as_str().into(), fields.list(|r| Ok(r.i32()?.try_into()?))?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kafka::transport::members::member;

    const TWO_PARTITIONS: &[u8] = b"\0\x03\0\0\0\x01\0\x06orders\0\0\0\x02\0\0\0\0\0\0\0\x05";

    #[test]
    fn partitions_are_read_and_user_data_is_ignored() {
        let bytes = [TWO_PARTITIONS, b"\0\0\0\x02hi"].concat();
        assert_eq!(decode(bytes.into()), [("orders".into(), vec![0, 5].into())]);
    }

    #[test]
    fn a_cut_or_overstated_assignment_is_empty() {
        for length in 0..TWO_PARTITIONS.len() {
            assert_eq!(decode(TWO_PARTITIONS[..length].into()), [], "{length}");
        }
        assert_eq!(decode(b"\0\0\x7f\xff\xff\xff\0\x01t\x7f\xff\xff\xff"[..].into()), []);
    }

    #[test]
    fn a_null_is_no_topic() {
        assert_eq!(decode(b"\0\0\0\0\0\x01\xff\xff\0\0\0\x01\0\0\0\0"[..].into()), []);
    }

    #[test]
    fn a_topic_that_is_named_twice_has_the_partitions_of_both_and_one_without_any_is_left_out() {
        let topics: [&[u8]; 4] = [
            b"\0\0\0\0\0\x03",
            b"\0\x01t\0\0\0\x02\0\0\0\x07\0\0\0\x02",
            b"\0\x01u\0\0\0\0",
            b"\0\x01t\0\0\0\x02\0\0\0\x02\0\0\0\x01",
        ];
        let assignment = member("", "", decode(topics.concat().into())).assignment;
        assert_eq!(assignment, [("t".into(), vec![1, 2, 7].into())].into());
    }
}
