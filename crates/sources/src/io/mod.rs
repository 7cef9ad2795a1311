//! Plumbing that several modules share: addresses, files, HTTP requests and certificate authorities.

pub mod address;
pub mod authorities;
pub mod file;
pub mod http;
pub mod secret;
pub mod watched;
