//! Commands, config, routes and state.
