//! The review for people: text, Markdown, CSV and a page.
