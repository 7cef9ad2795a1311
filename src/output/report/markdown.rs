//! The review as Markdown, for a ticket or a wiki.

use super::escape::{markdown as text, visible_lines};
use super::summary::{self, Task};
use super::tables::{self, Table};
use super::{checklist, reasoning};
use crate::model::capacity::Date;
use crate::model::review::{Review, TopicReview};

pub(super) fn render(review: &Review) -> String {
    let cluster = review.cluster_id.as_ref().map(|id| format!("Cluster {}, ", text(id)));
    let mut blocks = vec![
        "# Capacity review".to_owned(),
        format!(
            "{}{}. {}.",
            cluster.unwrap_or_default(),
            review.time.rfc3339(),
            summary::headline(review)
        ),
    ];
    let banners = summary::banners(review).into_iter();
    blocks.extend(banners.map(|banner| format!("> **{}.** {}", banner.title, text(&banner.text))));

    for (index, (_, heading, tasks)) in summary::agenda(review).into_iter().enumerate() {
        blocks.extend((index == 0).then(|| "## What needs doing".to_owned()));
        blocks.push(format!("### {heading}"));
        blocks.extend(tasks.iter().map(task));
    }
    blocks.extend(table("## Topics", &tables::topics(review)));
    blocks.extend(table("## Outlook", &tables::outlook(review)));
    if review.cluster.total.is_some() {
        blocks.extend(table("## Brokers", &tables::brokers(&review.cluster)));
        blocks
            .extend([tables::budget_verdict, tables::broker_notes].map(|say| say(&review.cluster)));
    }
    for (index, (kind, found)) in summary::findings(review).into_iter().enumerate() {
        blocks.extend((index == 0).then(|| "## Findings".to_owned()));
        blocks.push(format!("### {kind}"));
        blocks.push(list(found.iter().map(|(topic, finding)| {
            (topic.map_or("Cluster", |topic| &topic.topic), finding.message.as_str())
        })));
    }
    blocks.extend(review.topics.first().map(|_| "## Each topic".to_owned()));
    for topic in &review.topics {
        blocks.extend(details(topic, Date(review.time.day())));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn task(task: &Task) -> String {
    let action = task.action;
    let owner = task.owner.map(|owner| format!(" ({})", text(owner))).unwrap_or_default();
    let (subject, summary) = (text(task.subject()), text(&action.summary));
    let mut out = format!("- [ ] **{subject}**: {summary}{owner}\n\n  {}", text(task.reason()));
    for (language, code) in [("sh", &action.command), ("text", &action.change)] {
        let Some(code) = code else { continue };
        let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let code = visible_lines(code).replace('\n', "\n  ");
        out += &format!("\n\n  {fence}{language}\n  {code}\n  {fence}");
    }
    for (index, caution) in action.cautions.iter().enumerate() {
        out += &format!("{}\n  - {}", if index == 0 { "\n" } else { "" }, text(&caution.message));
    }
    out
}

fn details(topic: &TopicReview, today: Date) -> Vec<String> {
    let mut blocks =
        vec![format!("### {}: {}", text(&topic.topic), topic.status), text(&topic.explanation)];
    let lines = [reasoning::arithmetic(topic), reasoning::evidence(topic)].concat();
    blocks.push(list(lines.iter().map(|(label, line)| (*label, line.as_str()))));
    blocks.extend(table("", &tables::groups(std::slice::from_ref(topic))));
    let answers = checklist::answers(topic, today).into_iter();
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
