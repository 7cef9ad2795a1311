//! Certificate authorities that last as long as a test.

use std::sync::atomic::{AtomicU32, Ordering};

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

/// A certificate for 127.0.0.1, with its key.
pub struct Identity {
    key: PKey<Private>,
    certificate: X509,
}

impl Identity {
    pub fn authority(name: &str) -> Identity {
        Identity::new(name, None)
    }

    pub fn issue(&self, name: &str) -> Identity {
        Identity::new(name, Some(self))
    }

    fn new(name: &str, issuer: Option<&Identity>) -> Identity {
        static SERIAL: AtomicU32 = AtomicU32::new(1);
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_nid(Nid::COMMONNAME, name).unwrap();
        let subject = subject.build();
        let serial = BigNum::from_u32(SERIAL.fetch_add(1, Ordering::Relaxed)).unwrap();

        let mut draft = X509::builder().unwrap();
        draft.set_version(2).unwrap();
        draft.set_serial_number(&serial.to_asn1_integer().unwrap()).unwrap();
        draft.set_subject_name(&subject).unwrap();
        draft.set_issuer_name(issuer.map_or(&subject, |it| it.certificate.subject_name())).unwrap();
        draft.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        draft.set_not_after(&Asn1Time::days_from_now(2).unwrap()).unwrap();
        draft.set_pubkey(&key).unwrap();
        let extension = if issuer.is_some() {
            SubjectAlternativeName::new().ip("127.0.0.1").build(&draft.x509v3_context(None, None))
        } else {
            BasicConstraints::new().critical().ca().build()
        };
        draft.append_extension(extension.unwrap()).unwrap();
        draft.sign(issuer.map_or(&key, |it| &it.key), MessageDigest::sha256()).unwrap();
        Identity { key, certificate: draft.build() }
    }

    pub fn certificate_pem(&self) -> String {
        String::from_utf8(self.certificate.to_pem().unwrap()).unwrap()
    }

    pub fn key_pem(&self) -> String {
        String::from_utf8(self.key.private_key_to_pem_pkcs8().unwrap()).unwrap()
    }

    /// The key and then the certificate, as in a PEM key store.
    pub fn pem(&self) -> String {
        self.key_pem() + &self.certificate_pem()
    }

    pub fn pkcs12(&self, password: &str) -> Vec<u8> {
        let store = Pkcs12::builder().pkey(&self.key).cert(&self.certificate).build2(password);
        store.unwrap().to_der().unwrap()
    }

    pub fn acceptor(&self) -> SslAcceptor {
        let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        acceptor.set_private_key(&self.key).unwrap();
        acceptor.set_certificate(&self.certificate).unwrap();
        acceptor.build()
    }
}
