//! The review as Markdown, for a ticket or a wiki.

use partwise_core::model::capacity::Date;
use partwise_core::model::review::Review;
use partwise_core::model::step::StepState;

use super::agenda::{self, Item};
use super::escape::{markdown as text, visible_lines};
use super::fold::Fold;
use super::steps::{self, StepView};
use super::summary::{self, Scope};
use super::tables::{self, Table, TopicRow};
use super::tasks::{self, Task};
use super::{checklist, findings, outcome, reasoning, savings};

pub(super) fn render(review: &Review) -> String {
    let cluster = summary::cluster(review).map(|name| format!("Cluster {}, ", text(name)));
    let (time, headline) = (review.time.rfc3339(), Scope::all(review).headline());
    let mut blocks = vec![
        "# Capacity review".to_owned(),
        format!("{}{time}. {headline}.", cluster.unwrap_or_default()),
    ];
    let banners = summary::banners(review).into_iter();
    blocks.extend(banners.map(|banner| format!("> **{}.** {}", banner.title, text(&banner.text))));

    for (index, (_, heading, tasks)) in tasks::by_urgency(review).into_iter().enumerate() {
        blocks.extend((index == 0).then(|| "## What needs doing".to_owned()));
        blocks.push(format!("### {heading}"));
        let (shown, rest) = Fold(review).tasks(&tasks);
        blocks.extend(shown.into_iter().map(|it| task(review, it)));
        blocks.extend(rest.iter().map(|rest| format!("- [ ] {}", text(rest))));
    }
    if let Some(changes) = review.changes.as_ref().filter(|changes| changes.asked) {
        blocks.extend(["## What changed".to_owned(), agenda::changes_lead(changes)]);
        for (kind, changed) in agenda::changes(changes, str::to_owned) {
            blocks.extend([format!("### {kind}"), items(review, &changed, true)]);
        }
    }
    blocks.extend(table("## What can be saved", &tables::savings(review)));
    blocks.extend(savings::by_kind(review).iter().map(|(_, spare)| items(review, spare, true)));
    let accepted = agenda::accepted(review, str::to_owned);
    if !accepted.is_empty() {
        blocks.extend(["## Accepted".to_owned(), items(review, &accepted, true)]);
    }
    let topics = Fold(review).topics();
    blocks.extend((!review.topics.is_empty()).then(|| "## Topics".to_owned()));
    blocks.extend(table("", &tables::topics(&topics.shown)).into_iter().chain(topics.rest));
    blocks.extend(table("## Outlook", &tables::outlook(review)));
    if review.cluster.total.is_some() && review.filter.is_of_whole_cluster() {
        blocks.extend(table("## Brokers", &tables::brokers(&review.cluster)));
        blocks
            .extend([tables::budget_verdict, tables::broker_notes].map(|say| say(&review.cluster)));
    }
    for (index, (kind, found)) in findings::by_kind(review, false).into_iter().enumerate() {
        blocks.extend((index == 0).then(|| "## Findings".to_owned()));
        blocks.extend([format!("### {kind}"), items(review, &found, findings::is_grave(kind))]);
    }
    blocks.extend(topics.shown.first().map(|_| "## Each topic".to_owned()));
    blocks.extend(topics.shown.into_iter().flat_map(details));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn items(review: &Review, items: &[Item], is_grave: bool) -> String {
    let folded = Fold(review).items(items, is_grave);
    let rest = folded.rest.map(|rest| format!("\n- {}", text(&rest))).unwrap_or_default();
    list(folded.shown.iter().map(|(subjects, text)| (&**subjects, &**text))) + &rest
}

fn task(review: &Review, task: &Task) -> String {
    let action = task.action;
    let note = format!(" {}", text(&task.note()));
    let (subject, summary) = (text(&task.subject()), text(&action.summary));
    let mut out = format!(
        "- [ ] **{subject}**: {summary}{}\n\n  {}",
        note.trim_end(),
        text(&task.reasons().join(" "))
    );
    let steps = steps::views(task);
    if steps.is_empty() {
        out.extend(action.command.as_deref().map(|command| fenced(command, "sh", "  ")));
    }
    for (index, caution) in action.cautions.iter().enumerate() {
        out += &format!("{}\n  - {}", if index == 0 { "\n" } else { "" }, text(&caution.message));
    }
    match steps::in_short(review, task, &steps) {
        Some(line) => out += &format!("\n\n  {}", text(&line)),
        None => out.extend(steps.iter().map(step)),
    }
    out.extend(outcome::of(task).map(|it| format!("\n\n  It has worked when {}.", text(&it))));
    out
}

fn step(step: &StepView) -> String {
    let (mark, state) = match step.state {
        StepState::Done => ("x", ""),
        StepState::Skipped => (" ", "**Skipped:** "),
        StepState::Next => (" ", "**Next:** "),
        StepState::Waiting => (" ", ""),
    };
    let owner = step.owner.map(|owner| format!(" ({owner})")).unwrap_or_default();
    let words = text(format!("{}{owner}. {}", step.summary, step.note).trim_end());
    let number = format!("  {}. ", step.number);
    let indent = " ".repeat(number.len());
    let mut out = format!("\n\n{number}[{mark}] {state}{words}");
    for block in &step.code {
        out.extend(block.lead.map(|lead| format!("\n\n{indent}{lead}")));
        out += &fenced(block.text, if block.is_command { "sh" } else { "text" }, &indent);
    }
    out
}

fn fenced(code: &str, language: &str, indent: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let code = visible_lines(code).replace('\n', &format!("\n{indent}"));
    format!("\n\n{indent}{fence}{language}\n{indent}{code}\n{indent}{fence}")
}

fn details((review, topic): TopicRow) -> Vec<String> {
    let standing = tables::standing(topic.labels(), &topic.accepted, topic.is_partly_unread());
    let mut blocks =
        vec![format!("### {}: {standing}", text(&topic.topic)), text(&topic.explanation)];
    let lines = [reasoning::arithmetic(topic), reasoning::evidence(topic)].concat();
    blocks.push(list(lines.iter().map(|(label, line)| (*label, line.as_str()))));
    let groups = Fold(review).groups(tables::group_rows(review, std::slice::from_ref(topic)));
    blocks.extend(table("", &tables::groups(&groups.shown, false)).into_iter().chain(groups.rest));
    let answers = checklist::answers(topic, Date(review.time.day())).into_iter();
    let rows = answers.map(|a| format!("\n| {} | {} | {} |", a.title, a.verdict, text(&a.text)));
    blocks
        .push("| Check | Verdict | Answer |\n|---|---|---|".to_owned() + &rows.collect::<String>());
    blocks
}

fn list<'a>(items: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let items = items.map(|(label, item)| format!("- **{}**: {}", text(label), text(item)));
    items.collect::<Vec<_>>().join("\n")
}

fn table(heading: &str, table: &Table) -> Vec<String> {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let rule = |numeric| if numeric { "--:" } else { "---" }.to_owned();
    let mut lines = vec![
        line(table.columns.iter().map(|column| column.title.to_owned()).collect()),
        line(table.columns.iter().map(|column| rule(column.numeric)).collect()),
    ];
    lines.extend(table.rows.iter().map(|row| line(row.iter().map(|cell| text(cell)).collect())));
    if table.rows.is_empty() { Vec::new() } else { vec![heading.to_owned(), lines.join("\n")] }
}
