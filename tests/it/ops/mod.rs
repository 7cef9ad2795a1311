//! Secured clusters, alerts, dashboards and packaging.
