//! Plumbing that several modules share: files, HTTP requests and certificate authorities.

pub mod authorities;
pub mod file;
pub mod http;
pub mod watched;
