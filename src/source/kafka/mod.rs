//! Reads a live cluster through librdkafka.
