//! Turns the logins and key stores of Java's clients into what both transports can use.

pub mod aws;
pub mod jaas;
mod jks;
pub mod oauth;
pub mod stores;
pub mod token;
