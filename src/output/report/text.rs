//! The review for a terminal.

use std::collections::BTreeSet;

use comfy_table::{CellAlignment, presets};
use partwise_core::model::capacity::Caution;
use partwise_core::model::review::Review;
use partwise_core::model::step::StepState;

use super::agenda::{self, Item};
use super::escape::{LONGEST_PROSE, clipped, visible, visible_lines};
use super::fold::Fold;
use super::steps::{self, StepView};
use super::summary::{self, Scope};
use super::tables::{self, Table};
use super::tasks::{self, Task};
use super::{findings, on_call, outcome, savings};

/// Prose is wrapped to this many columns. Commands never are, so that they can be pasted.
const WIDTH: usize = 100;

pub(super) fn render(review: &Review) -> String {
    let cluster = summary::cluster(review).map(|name| format!(" of cluster {}", visible(name)));
    let time = review.time.rfc3339();
    let mut out = format!("Capacity review{} at {time}\n", cluster.unwrap_or_default());
    for banner in summary::banners(review) {
        out += &wrapped(&format!("{}: ", banner.title.to_uppercase()), &banner.text);
    }
    out += &format!("{}.\n", Scope::all(review).headline());
    if review.filter.names_topics_or_groups() {
        out.extend(on_call::lines(review).iter().map(|(lead, line)| wrapped(lead, line)));
        out += &(to_do(review) + &changes(review));
    } else {
        out += &(to_do(review) + &changes(review) + &all_tables(review));
    }
    out += &can_be_saved(review);
    let accepted = agenda::accepted(review, str::to_owned);
    if !accepted.is_empty() {
        out += &format!("\nACCEPTED\n{}", list(review, &accepted, true));
    }
    for (index, (kind, found)) in findings::by_kind(review, false).into_iter().enumerate() {
        let heading = if index == 0 { "\nFINDINGS\n" } else { "" };
        out += &format!("{heading}{kind}\n{}", list(review, &found, findings::is_grave(kind)));
    }
    out
}

fn to_do(review: &Review) -> String {
    let (mut out, mut said) = (String::new(), BTreeSet::new());
    for (_, heading, tasks) in tasks::by_urgency(review) {
        out += &format!("\nTO DO: {}\n", heading.to_uppercase());
        let (shown, rest) = Fold(review).tasks(&tasks);
        out.extend(shown.iter().map(|it| task(review, it, &mut said)));
        out.extend(rest.iter().map(|rest| format!("\n{}", wrapped("* ", rest))));
    }
    out
}

/// A caution that has been `said` word for word is only named.
fn task<'a>(review: &Review, task: &Task<'a>, said: &mut BTreeSet<&'a str>) -> String {
    let action = task.action;
    let mut out = "\n".to_owned();
    out += &wrapped("* ", &format!("{}: {}{}", task.subject(), action.summary, task.note()));
    out.extend(task.reasons().iter().map(|reason| wrapped("  ", reason)));
    if review.filter.names_topics_or_groups() {
        out.extend(action.arithmetic.iter().map(|sums| wrapped("  ", sums)));
    }
    let (new, old): (Vec<&'a Caution>, Vec<_>) =
        action.cautions.iter().partition(|caution| said.insert(&caution.message));
    out.extend(new.iter().map(|caution| wrapped("  ! ", &caution.message)));
    if !old.is_empty() {
        let names: Vec<_> = old.iter().map(|it| it.kind.into_str().replace('_', " ")).collect();
        out += &wrapped("  ! ", &format!("As above: {}.", names.join(", ")));
    }
    let steps = steps::views(task);
    if steps.is_empty() {
        out.extend(action.command.as_deref().map(code));
    }
    match steps::in_short(review, task, &steps) {
        Some(line) => out += &wrapped("  ", &line),
        None => out.extend(steps.iter().map(step)),
    }
    out.extend(outcome::of(task).map(|it| wrapped("  ", &format!("It has worked when {it}."))));
    out
}

fn step(step: &StepView) -> String {
    let state =
        if step.state == StepState::Waiting { String::new() } else { step.state.to_string() };
    let owner = step.owner.map(|owner| format!(" ({owner})")).unwrap_or_default();
    let lead = format!("  {state:<7} {:>2}. ", step.number);
    let mut out = wrapped(&lead, &format!("{}{owner}", step.summary));
    if matches!(step.state, StepState::Done | StepState::Skipped) {
        return out;
    }
    let indent = " ".repeat(lead.len());
    out.extend((!step.note.is_empty()).then(|| wrapped(&indent, &step.note)));
    for block in &step.code {
        out.extend(block.lead.map(|lead| wrapped(&indent, lead)));
        out.extend(visible_lines(block.text).lines().map(|line| format!("{indent}  {line}\n")));
    }
    out
}

fn code(text: &str) -> String {
    visible_lines(text).lines().map(|line| format!("      {line}\n")).collect()
}

fn changes(review: &Review) -> String {
    let Some(changes) = review.changes.as_ref().filter(|changes| changes.asked) else {
        return String::new();
    };
    let mut out = format!("\nWHAT CHANGED\n{}\n", agenda::changes_lead(changes));
    for (kind, items) in agenda::changes(changes, str::to_owned) {
        out += &format!("{kind}\n{}", list(review, &items, true));
    }
    out
}

fn can_be_saved(review: &Review) -> String {
    let mut out = table("CAN BE SAVED", &tables::savings(review), None);
    for (kind, items) in savings::by_kind(review) {
        out += &format!("{kind}\n{}", list(review, &items, true));
    }
    out
}

fn all_tables(review: &Review) -> String {
    let topics = Fold(review).topics();
    let groups = Fold(review).groups(tables::group_rows(review, &review.topics));
    let mut out = table("TOPICS", &tables::topics(&topics.shown), topics.rest);
    out += &table("OUTLOOK", &tables::outlook(review), None);
    out += &table("GROUPS", &tables::groups(&groups.shown, review.topics.len() > 1), groups.rest);
    if review.cluster.total.is_some() && review.filter.is_of_whole_cluster() {
        out += &table("BROKERS", &tables::brokers(&review.cluster), None);
        out += &wrapped("", &tables::budget_verdict(&review.cluster));
        out += &wrapped("", &tables::broker_notes(&review.cluster));
    }
    out
}

fn list(review: &Review, items: &[Item], is_grave: bool) -> String {
    let folded = Fold(review).items(items, is_grave);
    let lines = folded.shown.iter().map(|(subjects, text)| format!("{subjects}: {text}"));
    lines.chain(folded.rest).map(|line| wrapped("  * ", &line)).collect()
}

fn table(heading: &str, table: &Table, rest: Option<String>) -> String {
    let rest = rest.map(|rest| wrapped("", &rest));
    if table.rows.is_empty() {
        return rest.map(|rest| format!("\n{heading}\n{rest}")).unwrap_or_default();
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
    format!("\n{heading}\n{}\n{}", grid.trim_fmt(), rest.unwrap_or_default())
}

/// The text after `lead`, with its later lines indented as far.
fn wrapped(lead: &str, text: &str) -> String {
    let indent = lead.trim_start_matches('\n').chars().count();
    let (mut out, mut used) = (lead.to_owned(), indent);
    for (index, word) in visible(&clipped(text, LONGEST_PROSE)).split(' ').enumerate() {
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
