//! A job's part of a step summary. Its table is HTML, inside which GitHub reads no Markdown.

use itertools::Itertools;

use crate::ui::escape::markup;
use crate::ui::page::count;

const COLUMNS: [&str; 5] = ["Result", "What", "Where", "Hosts", "Why"];
/// GitHub drops a summary of more than 1 MiB, whole.
const MAX_TABLE_BYTES: usize = 128 << 10;

pub(super) fn section(
    title: &str,
    headline: &str,
    rows: &[[String; 5]],
    retry: Option<String>,
) -> String {
    let mut text = format!("\n<h3>{}</h3>\n<p>{}</p>\n", inline(title), inline(headline));
    if !rows.is_empty() {
        let mut table = COLUMNS.map(|name| format!("<th>{name}</th>")).concat();
        let mut left = rows.len();
        for row in rows {
            let cells = row.iter().map(|cell| format!("<td>{}</td>", code(cell))).join("");
            if table.len() + cells.len() <= MAX_TABLE_BYTES {
                table += &format!("</tr>\n<tr>{cells}");
                left -= 1;
            }
        }
        text += &format!("<table>\n<tr>{table}</tr>\n</table>\n");
        if left > 0 {
            text += &format!("<p>{} did not fit here; see the log.</p>\n", count(left, "more row"));
        }
    }
    text.extend(retry.map(|command| format!("<p>To retry: {}</p>\n", code(&command))));
    text + "\n"
}

/// In code, an address or an @name does not become a link.
fn code(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("<code>{}</code>", inline(text)) }
}

/// A blank line would end the HTML.
fn inline(text: &str) -> String {
    text.lines().map(markup).join("<br>")
}
