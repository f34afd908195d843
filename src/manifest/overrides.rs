//! `--set`: one change to a document's tree, made before the tree is read.

use std::fmt;
use std::str::FromStr;

use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::source::{Source, Span, Spanned};
use crate::yaml::{self, Entry, Node, Value};

/// `spec.kubernetesVersion=1.35.0` for the Cluster, or `nodes:spec.maxSize=5` for the group `nodes`.
#[derive(Debug, Clone)]
pub struct Override {
    text: String,
    pub(super) group: Option<String>,
    steps: Vec<Step>,
}

#[derive(Debug, Clone)]
enum Step {
    Key(String),
    Index(usize),
}

impl FromStr for Override {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage = || "write PATH=VALUE or GROUP:PATH=VALUE, such as nodes:spec.maxSize=5".to_owned();
        let (target, _) = text.split_once('=').ok_or_else(usage)?;
        let (group, path) = match target.split_once(':') {
            Some((group, path)) if !group.starts_with("spec.") => (Some(group.to_owned()), path),
            _ => (None, target),
        };
        let steps = steps(path).filter(|steps| steps.len() < limits::NESTING).ok_or_else(usage)?;
        if !matches!(&steps[0], Step::Key(root) if root == "spec" || root == "metadata") {
            return Err(usage());
        }
        Ok(Self { text: text.to_owned(), group, steps })
    }
}

impl fmt::Display for Override {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// `a.b[0].c`, where `\.` is a dot inside a key.
fn steps(path: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    for piece in path.replace("\\.", "\0").split('.') {
        let mut parts = piece.split('[');
        steps.push(Step::Key(parts.next().filter(|key| !key.is_empty())?.replace('\0', ".")));
        for index in parts {
            steps.push(Step::Index(index.strip_suffix(']')?.parse().ok()?));
        }
    }
    Some(steps)
}

impl Override {
    /// `source` holds this override's own text, so that diagnostics can point into it.
    pub(super) fn apply(
        &self,
        document: &mut Node,
        source: &Source,
        file: u32,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        let (target, text) = source.text.split_once('=').unwrap_or_default();
        let span = Span { file, start: 0, end: source.text.len() as u32 };
        let value = if text.starts_with(['[', '{', '"', '\'']) {
            yaml::parse(source, file, target.len() + 1, diagnostics).and_then(|mut documents| documents.pop())
        } else {
            Some(Node::scalar(text.to_owned(), false, span))
        };
        match self.steps.iter().try_fold(document, |node, step| descend(node, step, span)) {
            Some(place) => *place = Node { span, ..value.unwrap_or_default() },
            None => diagnostics.push(Code::BadOverride.at(
                span,
                format!("the manifest has no place `{target}`"),
                "Index a list with `[0]`, at most one past its end, and use keys only in mappings.",
            )),
        }
    }
}

/// The child at `step`, made if it is missing.
fn descend<'a>(node: &'a mut Node, step: &Step, span: Span) -> Option<&'a mut Node> {
    if matches!(node.value, Value::Null) {
        node.value =
            if matches!(step, Step::Key(_)) { Value::Map(Vec::new()) } else { Value::List(Vec::new()) };
    }
    let blank = Node { span, value: Value::Null };
    match (&mut node.value, step) {
        (Value::Map(entries), Step::Key(key)) => {
            let exact = entries.iter().position(|entry| *entry.key == *key);
            let at = exact
                .or_else(|| entries.iter().position(|entry| entry.key.eq_ignore_ascii_case(key)))
                .unwrap_or_else(|| {
                    entries.push(Entry { key: Spanned::new(key.clone(), span), node: blank });
                    entries.len() - 1
                });
            Some(&mut entries[at].node)
        }
        (Value::List(items), &Step::Index(index)) => {
            if index == items.len() {
                items.push(blank);
            }
            items.get_mut(index)
        }
        _ => None,
    }
}
