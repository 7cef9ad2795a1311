//! Opens connections, secured by the same properties as librdkafka's connections.

use anyhow::{Result, bail};
use kafka_protocol::protocol::StrBytes;
use rdkafka::ClientConfig;
use tokio::net::TcpStream;

use super::connection::{Connection, Stream};
use super::sasl::Sasl;
use super::tls::Tls;
use super::{sasl, tls};
use crate::io::address::Address;

/// Properties that start like this say whom to trust, or how to get there. To pass over one would
/// give a connection that the user did not ask for.
const BINDING: [&str; 6] =
    ["ssl.", "sasl.", "enable.ssl.", "enable.sasl.", "plugin.", "broker.address.family"];

pub struct Dialer {
    client_id: StrBytes,
    tls: Option<Tls>,
    pub sasl: Option<Sasl>,
}

impl Dialer {
    pub fn new(config: &ClientConfig) -> Result<Dialer> {
        let is_known = |key| tls::PROPERTIES.contains(key) || sasl::PROPERTIES.contains(key);
        let is_binding = |key: &str| BINDING.iter().any(|start| key.starts_with(start));
        if let Some(key) = config.config_map().keys().find(|key| is_binding(key) && !is_known(key))
        {
            bail!("only librdkafka knows {key}");
        }
        let protocol = config.get("security.protocol").unwrap_or_default().to_ascii_lowercase();
        Ok(Dialer {
            client_id: config.get("client.id").unwrap_or_default().to_owned().into(),
            tls: protocol.ends_with("ssl").then(|| Tls::new(config)).transpose()?,
            sasl: protocol.starts_with("sasl").then(|| Sasl::new(config)).transpose()?,
        })
    }

    pub async fn dial(&self, address: &Address) -> Result<Connection> {
        let socket = TcpStream::connect((&*address.host, address.port)).await?;
        socket.set_nodelay(true)?;
        let stream: Box<dyn Stream> = match &self.tls {
            Some(tls) => Box::new(tls.connect(&address.host, socket).await?),
            None => Box::new(socket),
        };
        let mut connection = Connection::open(stream, self.client_id.clone()).await?;
        if let Some(sasl) = &self.sasl {
            sasl.log_in(&mut connection).await?;
        }
        Ok(connection)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(properties: &[(&str, &str)]) -> Option<String> {
        let config = properties.iter().map(|&(key, value)| (key.to_owned(), value.to_owned()));
        Dialer::new(&config.collect()).err().map(|error| error.to_string())
    }

    #[test]
    fn security_that_it_cannot_match_is_left_to_librdkafka() {
        for key in ["ssl.crl.location", "ssl.providers", "sasl.kerberos.keytab", "ssl.new.thing"] {
            let properties = [("security.protocol", "SASL_SSL"), (key, "x")];
            assert_eq!(refusal(&properties), Some(format!("only librdkafka knows {key}")));
        }
        let kerberos = [("security.protocol", "sasl_plaintext"), ("sasl.mechanism", "GSSAPI")];
        assert_eq!(refusal(&kerberos).unwrap(), "only librdkafka knows GSSAPI");
        assert_eq!(refusal(&[("security.protocol", "SSL"), ("socket.timeout.ms", "9000")]), None);
    }
}
