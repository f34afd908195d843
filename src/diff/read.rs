//! Reads a `kubernetes.tf` back: each argument's text, and what it refers to.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use hcl::edit::Span as _;
use hcl::edit::expr::{Expression, ObjectKey, Traversal, TraversalOperator};
use hcl::edit::structure::{Block, Body};
use hcl::edit::visit::{self, Visit};

use crate::diagnostic::{Code, Diagnostic};
use crate::source::Span;

/// The parser recurses, so a file must not nest without bound.
const DEEPEST: i32 = 400;

#[derive(Default)]
pub struct File<'a> {
    /// Resources by address, and the same for `data.…`, `local.…` and `output.…`.
    pub objects: BTreeMap<String, Object<'a>>,
    /// What `removed` blocks let go of without destroying.
    pub forgotten: BTreeSet<&'a str>,
    /// Thousands of resources have the same few paths, and share them.
    paths: BTreeSet<Rc<str>>,
}

/// A local is an object whose one argument is `value`.
#[derive(Default)]
pub struct Object<'a> {
    /// Sorted by path.
    pub arguments: Box<[Argument<'a>]>,
    /// The list in `ignore_changes`.
    ignored: &'a str,
}

pub struct Argument<'a> {
    /// Such as `disk#0.size` or `metadata.user-data`. A nested block has an entry of its own, with no text.
    pub path: Rc<str>,
    pub text: &'a str,
    /// Such as `aws_vpc.main.id`.
    references: Box<[&'a str]>,
}

/// An object's address, and the attribute of it that is used.
pub struct Reference<'a> {
    pub address: &'a str,
    pub attribute: Option<&'a str>,
}

pub const TRIGGERS: &str = "replace_triggered_by";

pub fn first_step(path: &str) -> &str {
    path.split('.').next().unwrap_or_default()
}

pub fn kind_of(address: &str) -> &str {
    first_step(address)
}

pub fn is_resource(address: &str) -> bool {
    !matches!(kind_of(address), "data" | "local" | "output")
}

impl<'a> File<'a> {
    /// A block at a time, since the parser's tree is many times the size of its text.
    pub fn read(text: &'a str, file: u32) -> Result<Self, Box<Diagnostic>> {
        let fault = |at: usize, cause: &str| {
            let span = Span { file, start: at as u32, end: at as u32 };
            Box::new(Code::NotTerraform.at(
                span,
                format!("this is not a file that keelc compiled: {cause}"),
                "Compile it again, or give `diff` the manifests.",
            ))
        };
        let mut result = Self::default();
        let mut start = 0;
        while start < text.len() {
            let rest = &text[start..];
            let block = rest.find("\n}\n").map_or(rest, |end| &rest[..end + 3]);
            let parse = |piece: &'a str| {
                if is_too_deep(piece) {
                    Err(fault(start, "it nests too deeply"))
                } else {
                    piece
                        .parse::<Body>()
                        .map(|body| (body, piece))
                        .map_err(|error| fault(start + error.location().offset(), error.message()))
                }
            };
            let (body, piece) = parse(block).or_else(|_| parse(rest))?;
            body.blocks().for_each(|block| result.add(block, piece));
            start += piece.len();
        }
        if result.objects.contains_key("output.cluster_name") || text.trim().is_empty() {
            Ok(result)
        } else {
            Err(fault(0, "it has no output `cluster_name`"))
        }
    }

    fn add(&mut self, block: &Block, text: &'a str) {
        let labels = block.labels.iter().map(|label| label.as_str());
        match block.ident.as_str() {
            keyword @ ("resource" | "data" | "output") => {
                let keyword = Some(keyword).filter(|&keyword| keyword != "resource");
                let address = Vec::from_iter(keyword.into_iter().chain(labels)).join(".");
                self.insert(address, Object::read(&block.body, text));
            }
            "locals" => {
                for local in block.body.attributes() {
                    let arguments = Box::new([Argument::read("value".to_owned(), &local.value, text)]);
                    self.insert(format!("local.{}", local.key.as_str()), Object { arguments, ignored: "" });
                }
            }
            "removed" => {
                let keeps = block
                    .body
                    .get_blocks("lifecycle")
                    .filter_map(|lifecycle| lifecycle.body.get_attribute("destroy"))
                    .any(|destroy| destroy.value.as_bool() == Some(false));
                self.forgotten.extend(
                    block.body.get_attribute("from").filter(|_| keeps).map(|from| slice(&from.value, text)),
                );
            }
            _ => {}
        }
    }

    fn insert(&mut self, address: String, mut object: Object<'a>) {
        for Argument { path, .. } in &mut object.arguments {
            match self.paths.get(path) {
                Some(shared) => *path = Rc::clone(shared),
                None => drop(self.paths.insert(Rc::clone(path))),
            }
        }
        self.objects.insert(address, object);
    }

    pub fn resources(&self) -> impl Iterator<Item = (&str, &Object<'a>)> {
        self.objects
            .iter()
            .map(|(address, object)| (address.as_str(), object))
            .filter(|(address, _)| is_resource(address))
    }

    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = (&str, &Object<'a>)> {
        self.objects
            .range(format!("{kind}.")..format!("{kind}/"))
            .map(|(address, object)| (address.as_str(), object))
    }

    /// A local's or an output's value, if it is a plain string.
    pub fn constant(&self, address: &str) -> Option<String> {
        self.objects.get(address)?.string("value")
    }
}

impl<'a> Object<'a> {
    fn read(body: &Body, text: &'a str) -> Self {
        let mut arguments = Vec::new();
        flatten(body, "", text, &mut arguments);
        let lifecycle =
            |name| body.get_blocks("lifecycle").find_map(|lifecycle| lifecycle.body.get_attribute(name));
        arguments.extend(
            lifecycle(TRIGGERS).map(|triggers| Argument::read(TRIGGERS.to_owned(), &triggers.value, text)),
        );
        arguments.sort_by(|a, b| a.path.cmp(&b.path));
        Self {
            arguments: arguments.into(),
            ignored: lifecycle("ignore_changes").map_or("", |ignored| slice(&ignored.value, text)),
        }
    }

    pub fn argument(&self, path: &str) -> Option<&Argument<'a>> {
        self.arguments
            .binary_search_by(|argument| (*argument.path).cmp(path))
            .ok()
            .map(|at| &self.arguments[at])
    }

    /// The arguments of each nested block of a name, with their paths inside it.
    pub fn blocks(&self, name: &str) -> impl Iterator<Item = Vec<(&str, &Argument<'a>)>> {
        let blocks = (0..).map_while(move |index| self.argument(&format!("{name}#{index}")));
        blocks.map(|block| {
            let start = format!("{}.", block.path);
            self.arguments
                .iter()
                .filter_map(|inner| Some((inner.path.strip_prefix(&start)?, inner)))
                .collect()
        })
    }

    pub fn text(&self, path: &str) -> Option<&'a str> {
        self.argument(path).map(|argument| argument.text)
    }

    pub fn string(&self, path: &str) -> Option<String> {
        self.text(path).and_then(|text| text.parse::<Expression>().ok()?.as_str().map(str::to_owned))
    }

    /// Whether `ignore_changes` covers a path that has no indexes.
    pub fn ignores(&self, path: &str) -> bool {
        let mut ignored = self
            .ignored
            .trim_matches(['[', ']'])
            .split(',')
            .map(|item| item.trim().replace("[\"", ".").replace(['"', ']'], ""));
        ignored.any(|start| {
            start == "all"
                || !start.is_empty()
                    && path.strip_prefix(&start).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    }

    /// The addresses of one type that any argument refers to.
    pub fn referenced(&self, kind: &str) -> impl Iterator<Item = &'a str> {
        let references = self
            .arguments
            .iter()
            .filter(|argument| !argument.path.contains("user"))
            .flat_map(Argument::references);
        references.map(|reference| reference.address).filter(move |address| kind_of(address) == kind)
    }
}

impl<'a> Argument<'a> {
    fn read(path: String, value: &Expression, text: &'a str) -> Self {
        let mut collector = References { text, found: Vec::new() };
        collector.visit_expr(value);
        Self { path: path.into(), text: slice(value, text), references: collector.found.into() }
    }

    pub fn references(&self) -> impl Iterator<Item = Reference<'a>> {
        self.references.iter().map(|path| {
            let dot = path.match_indices('.').nth(if path.starts_with("data.") { 2 } else { 1 });
            let (address, attribute) =
                dot.map_or((*path, None), |(at, _)| (&path[..at], path[at + 1..].split('.').next()));
            Reference { address, attribute }
        })
    }

    /// The items of a list of strings, or the one string. What is not a plain string stands as its text.
    pub fn strings(&self) -> Vec<String> {
        let plain = |item: &Expression| {
            item.as_str().map_or_else(|| item.to_string().trim().to_owned(), str::to_owned)
        };
        let list = self.text.strip_prefix("sort(").and_then(|call| call.strip_suffix(')'));
        match list.unwrap_or(self.text).parse() {
            Ok(Expression::Array(items)) => items.iter().map(plain).collect(),
            other => other.iter().map(plain).collect(),
        }
    }
}

/// `disk#0.size` as the table and `ignore_changes` spell it: `disk.size`.
pub fn without_indexes(path: &str) -> String {
    Vec::from_iter(path.split('.').map(|step| step.split('#').next().unwrap_or(step))).join(".")
}

fn flatten<'a>(body: &Body, prefix: &str, text: &'a str, arguments: &mut Vec<Argument<'a>>) {
    for attribute in body.attributes().filter(|attribute| attribute.key.as_str() != "depends_on") {
        let path = format!("{prefix}{}", attribute.key.as_str());
        let Expression::Object(entries) = &attribute.value else {
            arguments.push(Argument::read(path, &attribute.value, text));
            continue;
        };
        for (key, value) in entries.iter() {
            let key = match key {
                ObjectKey::Ident(name) => name.as_str(),
                ObjectKey::Expression(key) => key.as_str().unwrap_or_else(|| slice(key, text)),
            };
            arguments.push(Argument::read(format!("{path}.{key}"), value.expr(), text));
        }
    }
    let mut counts = BTreeMap::<_, usize>::new();
    for block in body.blocks().filter(|block| block.ident.as_str() != "lifecycle") {
        let count = counts.entry(block.ident.as_str()).or_default();
        let path = format!("{prefix}{}#{count}", block.ident.as_str());
        *count += 1;
        flatten(&block.body, &format!("{path}."), text, arguments);
        arguments.push(Argument { path: path.into(), text: "", references: Box::default() });
    }
}

fn slice<'a>(value: &Expression, text: &'a str) -> &'a str {
    value.span().and_then(|span| text.get(span)).unwrap_or_default().trim()
}

fn is_too_deep(text: &str) -> bool {
    let mut depth = 0;
    // Brackets in strings count too, but a line of text seldom leaves hundreds open.
    text.bytes().any(|byte| {
        depth = (depth + i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte))).max(0);
        depth > DEEPEST
    })
}

struct References<'a> {
    text: &'a str,
    found: Vec<&'a str>,
}

impl Visit for References<'_> {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        if let Expression::Variable(root) = &traversal.expr {
            let names = traversal.operators.iter().map_while(|operator| {
                if let TraversalOperator::GetAttr(name) = &**operator { Some(name.as_str()) } else { None }
            });
            let path = Vec::from_iter([root.as_str()].into_iter().chain(names)).join(".");
            // Spans inside heredocs are not the file's, so the path is found by its text.
            let near = traversal
                .span()
                .and_then(|span| self.text.get(span))
                .filter(|near| near.contains(&path))
                .unwrap_or(self.text);
            self.found.extend(near.find(&path).map(|at| &near[at..at + path.len()]));
        }
        visit::visit_traversal(self, traversal);
    }
}
