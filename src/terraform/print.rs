//! Prints blocks exactly as `terraform fmt` would leave them.

use std::borrow::Cow;
use std::fmt::Write;

use super::block::Item;
use super::escape::{self, Quoting};
use super::{Block, Expr, Part, Reference, Text};

const WIDTH: usize = 110;

/// A file being written. Blocks are printed as they arrive, so memory grows only with the text.
#[derive(Debug, Default)]
pub struct Document {
    text: String,
    heading: Option<String>,
}

impl Document {
    /// Starts a section. Its heading appears only if a block follows.
    pub fn section(&mut self, heading: impl Into<String>) {
        self.heading = Some(heading.into());
    }

    pub fn comment(&mut self, text: &str) {
        self.separate();
        comment(&mut self.text, text, 0);
    }

    pub fn add(&mut self, block: Block) -> Reference {
        if let Some(heading) = self.heading.take() {
            self.separate();
            let _ = writeln!(
                self.text,
                "# --- {heading} {}",
                "-".repeat(72_usize.saturating_sub(heading.len()).max(3))
            );
        }
        self.separate();
        print_block(&mut self.text, &block, 0);
        block.reference()
    }

    pub fn extend(&mut self, blocks: impl IntoIterator<Item = Block>) {
        for block in blocks {
            self.add(block);
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    fn separate(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }
}

fn indent(out: &mut String, depth: usize) {
    pad(out, 2 * depth);
}

pub fn pad(out: &mut String, width: usize) {
    const SPACES: &str = "                                ";
    (0..width / SPACES.len()).for_each(|_| out.push_str(SPACES));
    out.push_str(&SPACES[..width % SPACES.len()]);
}

fn comment(out: &mut String, text: &str, depth: usize) {
    if text.is_empty() {
        return;
    }
    let mut room = 0;
    for word in text
        .split(|character| character == ' ' || escape::is_invisible(character))
        .filter(|word| !word.is_empty())
    {
        if word.len() >= room {
            if !out.is_empty() && !out.ends_with('\n') {
                out.push('\n');
            }
            indent(out, depth);
            out.push('#');
            room = WIDTH.saturating_sub(2 * depth + 1);
        }
        out.push(' ');
        out.push_str(word);
        room = room.saturating_sub(word.len() + 1);
    }
    if !out.is_empty() && !out.ends_with('\n') {
        out.push('\n');
    }
}

fn print_block(out: &mut String, block: &Block, depth: usize) {
    comment(out, &block.comment, depth);
    indent(out, depth);
    out.push_str(block.keyword);
    for label in [block.kind, &block.label].into_iter().filter(|label| !label.is_empty()) {
        out.extend([" \"", label, "\""]);
    }
    if block.items.is_empty() {
        return out.push_str(" {}\n");
    }
    out.push_str(" {\n");
    let mut run = Vec::with_capacity(block.items.len());
    let mut gap_owed = false;
    let mut may_take_gap = false;
    for item in &block.items {
        let assignment = match item {
            Item::Attribute(name, value) => Some(Assignment::new(name.as_ref().into(), value, depth + 1)),
            _ => None,
        };
        let stands_apart = assignment.as_ref().is_none_or(|assignment| assignment.has_lines);
        if stands_apart {
            assignments(out, &mut run, depth + 1);
        }
        if may_take_gap && (stands_apart || gap_owed) {
            out.push('\n');
        }
        gap_owed = stands_apart;
        may_take_gap = !matches!(item, Item::Comment(_));
        match item {
            Item::Attribute(..) => run.extend(assignment),
            Item::Block(inner) => print_block(out, inner, depth + 1),
            Item::Comment(text) => comment(out, text, depth + 1),
        }
        if stands_apart {
            assignments(out, &mut run, depth + 1);
        }
    }
    assignments(out, &mut run, depth + 1);
    indent(out, depth);
    out.push_str("}\n");
}

/// An attribute or an object's entry, with its value printed.
struct Assignment<'a> {
    name: Cow<'a, str>,
    value: String,
    has_lines: bool,
}

impl<'a> Assignment<'a> {
    /// These are the only places where a heredoc's closing line can end it.
    fn new(name: Cow<'a, str>, expr: &Expr, depth: usize) -> Self {
        let mut value = String::with_capacity(WIDTH);
        match expr {
            Expr::Heredoc(text) => heredoc(&mut value, text, depth),
            _ => operand(&mut value, expr, Some(depth)),
        }
        Self { name, has_lines: value.contains('\n'), value }
    }

    /// Neighbours align their `=`, unless a value opens a bracket and goes on below.
    fn aligns(&self) -> bool {
        !self.has_lines || self.value.starts_with("<<")
    }
}

/// Prints and empties `entries`.
fn assignments(out: &mut String, entries: &mut Vec<Assignment>, depth: usize) {
    for run in entries.chunk_by(|above, below| above.aligns() && below.aligns()) {
        let width = run.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
        for Assignment { name, value, .. } in run {
            indent(out, depth);
            out.push_str(name);
            pad(out, width - name.len());
            out.extend([" = ", value, "\n"]);
        }
    }
    entries.clear();
}

/// With no `depth`, everything stays on one line.
fn operand(out: &mut String, expr: &Expr, depth: Option<usize>) {
    match expr {
        Expr::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Expr::Number(value) => out.push_str(&value.to_string()),
        Expr::Reference(reference) => out.push_str(reference.as_str()),
        Expr::Text(text) | Expr::Heredoc(text) => match text.parts() {
            [Part::Expr(only)] => operand(out, only, depth),
            _ => {
                out.push('"');
                template(out, text, Quoting::Quoted);
                out.push('"');
            }
        },
        Expr::List(items) => list(out, items, depth),
        Expr::Object(entries) => object(out, entries, depth),
        Expr::Call(function, arguments) => {
            out.extend([function, "("]);
            separated(out, arguments, depth);
            out.push(')');
        }
        Expr::Syntax(syntax, operands) => {
            let mut operands = operands.iter();
            for piece in syntax.split("{}") {
                out.push_str(piece);
                operands.next().into_iter().for_each(|next| operand(out, next, None));
            }
        }
    }
}

/// Only the last may take several lines, which keeps the indentation that of the first line.
fn separated(out: &mut String, items: &[Expr], depth: Option<usize>) {
    for (index, item) in items.iter().enumerate() {
        out.push_str(if index == 0 { "" } else { ", " });
        operand(out, item, depth.filter(|_| index + 1 == items.len()));
    }
}

fn list(out: &mut String, items: &[Expr], depth: Option<usize>) {
    let start = out.len();
    if depth.is_none() || !items.iter().any(|item| matches!(item, Expr::Object(_))) {
        out.push('[');
        separated(out, items, None);
        let is_long = items.len() > 1 && out.len() - start > WIDTH - 30;
        if depth.is_none() || !is_long {
            return out.push(']');
        }
        out.truncate(start);
    }
    let depth = depth.unwrap_or_default();
    out.push_str("[\n");
    for item in items {
        indent(out, depth + 1);
        operand(out, item, Some(depth + 1));
        out.push_str(",\n");
    }
    indent(out, depth);
    out.push(']');
}

fn object(out: &mut String, entries: &[(String, Expr)], depth: Option<usize>) {
    if entries.is_empty() {
        return out.push_str("{}");
    }
    let Some(depth) = depth else {
        for (index, (name, value)) in entries.iter().enumerate() {
            out.extend([if index == 0 { "{ " } else { ", " }, &key(name), " = "]);
            operand(out, value, None);
        }
        return out.push_str(" }");
    };
    out.push_str("{\n");
    let mut lines =
        entries.iter().map(|(name, value)| Assignment::new(key(name), value, depth + 1)).collect();
    assignments(out, &mut lines, depth + 1);
    indent(out, depth);
    out.push('}');
}

fn key(name: &str) -> Cow<'_, str> {
    if escape::is_bare_key(name) {
        return name.into();
    }
    let mut quoted = String::with_capacity(name.len() + 2);
    quoted.push('"');
    escape::literal(&mut quoted, name, Quoting::Key, false);
    (quoted + "\"").into()
}

fn template(out: &mut String, text: &Text, quoting: Quoting) {
    for (index, part) in text.parts().iter().enumerate() {
        match part {
            Part::Literal(literal) => escape::literal(out, literal, quoting, index + 1 < text.parts().len()),
            Part::Expr(expr) => {
                out.push_str("${");
                operand(out, expr, None);
                out.push('}');
            }
        }
    }
}

fn heredoc(out: &mut String, text: &Text, depth: usize) {
    let mut body = String::new();
    template(&mut body, text, Quoting::Heredoc);
    if !escape::fits_heredoc(&body) {
        return operand(out, &Expr::Text(text.clone()), Some(depth));
    }
    let marker = escape::heredoc_marker(&body);
    out.reserve(2 * body.len());
    out.extend(["<<-", &marker, "\n"]);
    for line in body.split_inclusive('\n') {
        // Terraform leaves a blank line's indentation in the text.
        if !line.trim_ascii_start().is_empty() {
            indent(out, depth + 1);
        }
        out.push_str(line);
    }
    indent(out, depth);
    out.push_str(&marker);
}
