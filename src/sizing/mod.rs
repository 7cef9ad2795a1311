//! The two partition sizing algorithms, in exact arithmetic.
