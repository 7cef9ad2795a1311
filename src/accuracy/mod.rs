//! Judges the pipeline's answers against workloads whose truth is known.
