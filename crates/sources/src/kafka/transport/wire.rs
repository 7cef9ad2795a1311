//! Reads the fields of a broker's reply.
//!
//! kafka-protocol writes our requests, but does not read the replies: it sets memory aside for whatever
//! length a reply announces, so that one damaged reply would end the process. Here memory grows only
//! with what has really been read.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::{Buf, Bytes};
use kafka_protocol::protocol::{Encodable, StrBytes, VersionRange};

use super::link;

/// Items in all the lists of one reply. It is ten times the partitions that a sample may have.
const MOST_ITEMS: usize = 5_000_000;

/// One of Kafka's requests, as it goes over the wire. Its schemas are in the kafka-clients jar, under
/// `common/message`.
pub trait Call: Encodable {
    const KEY: i16;
    const SPOKEN: VersionRange;
    /// From this version on, lengths are varints and each record ends with tagged fields.
    const FLEXIBLE_FROM: i16;
    type Reply;

    fn write(&self, frame: &mut Vec<u8>, version: i16) -> Result<()> {
        self.encode(frame, version)
    }

    fn read(reply: &mut Reader, version: i16) -> Result<Self::Reply>;
}

pub const fn only(version: i16) -> VersionRange {
    VersionRange { min: version, max: version }
}

pub fn text(name: &str) -> StrBytes {
    name.to_owned().into()
}

pub struct Reader {
    rest: Bytes,
    flexible: bool,
    items: usize,
    /// How long the broker wants no further request, because of a quota.
    pub throttle_time: Duration,
}

impl Reader {
    pub fn new(reply: Bytes, flexible: bool) -> Reader {
        Reader { rest: reply, flexible, items: 0, throttle_time: Duration::ZERO }
    }

    /// The field that every reply but a login's starts with.
    pub fn throttle(&mut self) -> Result<()> {
        self.throttle_time = link::throttle_time(self.i32()?);
        Ok(())
    }

    pub fn i16(&mut self) -> Result<i16> {
        Ok(self.rest.try_get_i16()?)
    }

    pub fn i32(&mut self) -> Result<i32> {
        Ok(self.rest.try_get_i32()?)
    }

    pub fn i64(&mut self) -> Result<i64> {
        Ok(self.rest.try_get_i64()?)
    }

    pub fn take(&mut self, length: usize) -> Result<Bytes> {
        ensure!(length <= self.rest.len(), "its reply ends too soon");
        Ok(self.rest.split_to(length))
    }

    fn varint(&mut self) -> Result<usize> {
        let mut value = 0;
        for shift in (0..32).step_by(7) {
            let byte = self.rest.try_get_u8()?;
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        Ok(value)
    }

    /// A null counts as empty.
    fn length(&mut self, fixed: fn(&mut Reader) -> Result<i32>) -> Result<usize> {
        Ok(if self.flexible {
            self.varint()?.saturating_sub(1)
        } else {
            fixed(self)?.max(0) as usize
        })
    }

    pub fn bytes(&mut self) -> Result<Bytes> {
        let length = self.length(Reader::i32)?;
        self.take(length)
    }

    pub fn text(&mut self) -> Result<StrBytes> {
        let length = self.length(|reply| Ok(reply.i16()?.into()))?;
        StrBytes::from_utf8(self.take(length)?).context("its reply has a name that is not UTF-8")
    }

    /// A list of plain values.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Reader) -> Result<T>) -> Result<Vec<T>> {
        let count = self.length(Reader::i32)?;
        self.items += count;
        ensure!(self.items <= MOST_ITEMS, "its reply announces {} items", self.items);
        (0..count).map(|_| item(self)).collect()
    }

    /// Some fields, and then the tagged ones, which are passed over.
    pub fn record<T>(&mut self, fields: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        let record = fields(self)?;
        for _ in 0..if self.flexible { self.varint()? } else { 0 } {
            let (_tag, length) = (self.varint()?, self.varint()?);
            self.take(length)?;
        }
        Ok(record)
    }

    pub fn records<T>(
        &mut self,
        mut fields: impl FnMut(&mut Reader) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.list(|reply| reply.record(&mut fields))
    }

    pub fn optional<T>(
        &mut self,
        fields: impl FnOnce(&mut Reader) -> Result<T>,
    ) -> Result<Option<T>> {
        (self.rest.try_get_i8()? >= 0).then(|| self.record(fields)).transpose()
    }
}
