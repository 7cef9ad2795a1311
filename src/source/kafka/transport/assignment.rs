//! Decodes a member's assignment on the classic consumer protocol. Any client may have written it.

use std::collections::BTreeMap;

use crate::model::read_plan::Assignment;
use crate::model::{Assigned, Name};

/// Every version begins with its number and the partitions by topic. `None` is malformed.
pub fn decode(mut bytes: &[u8]) -> Option<Assignment> {
    let mut assignment: BTreeMap<Name, Assigned> = BTreeMap::new();
    if bytes.is_empty() {
        return Some(Assignment::new());
    }
    let _version: [u8; 2] = take(&mut bytes)?;
    for _ in 0..i32::from_be_bytes(take(&mut bytes)?) {
        let length = u16::from_be_bytes(take(&mut bytes)?);
        let topic = std::str::from_utf8(bytes.split_off(..usize::from(length))?).ok()?;
        let count = i32::from_be_bytes(take(&mut bytes)?);
        let partitions = (0..count).map(|_| i32::from_be_bytes(take(&mut bytes)?).try_into().ok());
        let partitions: Vec<u32> = partitions.collect::<Option<_>>()?;
        if !partitions.is_empty() {
            assignment.entry(topic.into()).or_default().extend(partitions);
        }
    }
    Some(assignment.into_iter().collect())
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO_PARTITIONS: &[u8] = b"\0\x03\0\0\0\x01\0\x06orders\0\0\0\x02\0\0\0\0\0\0\0\x05";

    #[test]
    fn partitions_are_read_and_user_data_is_ignored() {
        let bytes = [TWO_PARTITIONS, b"\0\0\0\x02hi"].concat();
        assert_eq!(decode(&bytes), Some([("orders".into(), vec![0, 5].into())].into()));
        assert_eq!(decode(b""), Some(Assignment::new()));
    }

    #[test]
    fn a_cut_or_overstated_assignment_is_malformed() {
        for length in 1..TWO_PARTITIONS.len() {
            assert_eq!(decode(&TWO_PARTITIONS[..length]), None, "{length}");
        }
        assert_eq!(decode(b"\0\0\x7f\xff\xff\xff\0\x01t\x7f\xff\xff\xff"), None);
    }
}
