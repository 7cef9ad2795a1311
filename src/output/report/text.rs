//! The review for a terminal.

use comfy_table::{CellAlignment, presets};

use super::escape::{visible, visible_lines};
use super::summary::{self, Task};
use super::tables::{self, Table};
use crate::model::review::Review;

/// Prose is wrapped to this many columns. Commands never are, so that they can be pasted.
const WIDTH: usize = 100;
/// After so many findings of one kind, the rest are counted; the other formats list them all.
const MOST_FINDINGS: usize = 10;

pub(super) fn render(review: &Review) -> String {
    let cluster = review.cluster_id.as_ref().map(|id| format!(" of cluster {}", visible(id)));
    let time = review.time.rfc3339();
    let mut out = format!("Capacity review{} at {time}\n", cluster.unwrap_or_default());
    for banner in summary::banners(review) {
        out += &wrapped(&format!("{}: ", banner.title.to_uppercase()), &banner.text);
    }
    out += &format!("{}.\n", summary::headline(review));
    for (_, heading, tasks) in summary::agenda(review) {
        out += &format!("\nTO DO: {}\n", heading.to_uppercase());
        out.extend(tasks.iter().map(task));
    }
    out += &table("TOPICS", &tables::topics(review));
    out += &table("OUTLOOK", &tables::outlook(review));
    out += &table("GROUPS", &tables::groups(&review.topics));
    if review.cluster.total.is_some() {
        out += &table("BROKERS", &tables::brokers(&review.cluster));
        out += &wrapped("", &tables::budget_verdict(&review.cluster));
        out += &wrapped("", &tables::broker_notes(&review.cluster));
    }
    out + &findings(review)
}

fn task(task: &Task) -> String {
    let owner = task.owner.map(|owner| format!(" ({owner})")).unwrap_or_default();
    let action = task.action;
    let mut out = "\n".to_owned();
    out += &wrapped("* ", &format!("{}: {}{owner}", task.subject(), action.summary));
    out += &wrapped("  ", task.reason());
    for code in action.command.iter().chain(&action.change) {
        out.extend(visible_lines(code).lines().map(|line| format!("      {line}\n")));
    }
    out.extend(action.cautions.iter().map(|caution| wrapped("  ! ", &caution.message)));
    out
}

fn findings(review: &Review) -> String {
    let kinds = summary::findings(review);
    let mut out = if kinds.is_empty() { String::new() } else { "\nFINDINGS\n".to_owned() };
    for (kind, found) in kinds {
        out += &format!("{kind}\n");
        for (topic, finding) in found.iter().take(MOST_FINDINGS) {
            let topic = topic.map(|topic| format!("{}: ", topic.topic)).unwrap_or_default();
            out += &wrapped("  * ", &format!("{topic}{}", finding.message));
        }
        if found.len() > MOST_FINDINGS {
            out += &format!(
                "  and {} more (--format markdown lists all)\n",
                found.len() - MOST_FINDINGS
            );
        }
    }
    out
}

fn table(heading: &str, table: &Table) -> String {
    if table.rows.is_empty() {
        return String::new();
    }
    let mut grid = comfy_table::Table::new();
    grid.load_style(presets::NOTHING).set_header(table.columns.iter().map(|column| column.title));
    grid.add_rows(table.rows.iter().map(|row| row.iter().map(|cell| visible(cell))));
    for (column, about) in grid.column_iter_mut().zip(&table.columns) {
        column.set_padding((0, 2));
        if about.numeric {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    format!("\n{heading}\n{}\n", grid.trim_fmt())
}

/// The text after `lead`, with its later lines indented as far.
fn wrapped(lead: &str, text: &str) -> String {
    let indent = lead.chars().count();
    let (mut out, mut used) = (lead.to_owned(), indent);
    for (index, word) in visible(text).split(' ').enumerate() {
        let length = word.chars().count();
        if index > 0 && used + 1 + length > WIDTH {
            out += &format!("\n{:indent$}", "");
            used = indent;
        } else if index > 0 {
            out.push(' ');
            used += 1;
        }
        out += word;
        used += length;
    }
    out + "\n"
}
