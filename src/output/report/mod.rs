//! The review as people and programs read it: a terminal table, Markdown, a page, CSV and JSON.

mod agenda;
mod checklist;
#[cfg(test)]
mod counts;
mod csv;
mod escape;
mod findings;
mod fold;
mod markdown;
mod on_call;
mod outcome;
mod page;
mod plan;
mod reasoning;
mod reassignment;
mod savings;
mod steps;
mod summary;
mod tables;
mod tasks;
#[cfg(test)]
mod tests;
mod text;

pub use page::{Extent, Form, Served, saved_page, served_page, served_topic};
use partwise_core::model::review::Review;
pub use plan::plan;
pub use reassignment::Reassignment;
pub use tasks::numbered_steps;

/// The forms that a review can take.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// Every figure, for programs
    Json,
    /// For a ticket or a wiki
    #[value(alias = "md")]
    Markdown,
    /// One self-contained page, with charts
    Html,
    /// A row for each topic
    Csv,
}

/// The forms of a result that is not a review.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum PlainFormat {
    #[default]
    Text,
    Json,
}

/// The review in one of its forms, ending with a newline.
pub fn render(review: &Review, format: Format) -> anyhow::Result<String> {
    match format {
        Format::Text => Ok(text::render(review)),
        Format::Json => Ok(escape::json(serde_json::to_string(review)?) + "\n"),
        Format::Markdown => Ok(markdown::render(review)),
        Format::Html => page::saved(review),
        Format::Csv => csv::render(review),
    }
}
