//! Blocks, built by chaining.

use std::borrow::Cow;

use super::{Expr, Reference};

#[derive(Debug, Clone)]
#[must_use]
pub struct Block {
    pub(super) comment: String,
    pub(super) keyword: &'static str,
    pub(super) kind: &'static str,
    pub(super) label: String,
    pub(super) items: Vec<Item>,
}

#[derive(Debug, Clone)]
pub(super) enum Item {
    Attribute(Cow<'static, str>, Expr),
    Block(Block),
    Comment(String),
}

impl Block {
    /// A block with no labels: `locals`, `lifecycle`.
    pub fn new(keyword: &'static str) -> Self {
        Self::labelled(keyword, "")
    }

    /// A block with one label: `output`, `provider`, `variable`.
    pub fn labelled(keyword: &'static str, label: &str) -> Self {
        Self {
            comment: String::new(),
            keyword,
            kind: "",
            label: label.to_owned(),
            items: Vec::with_capacity(8),
        }
    }

    pub fn resource(kind: &'static str, label: &str) -> Self {
        Self { kind, ..Self::labelled("resource", label) }
    }

    pub fn data(kind: &'static str, label: &str) -> Self {
        Self { kind, ..Self::labelled("data", label) }
    }

    pub fn output(name: &str, description: &str, value: impl Into<Expr>) -> Self {
        Self::labelled("output", name).set("description", description).set("value", value)
    }

    /// Makes Terraform forget a resource, if it has it, rather than destroy it.
    pub fn forget(kind: &'static str, label: &str) -> Self {
        Self::new("removed")
            .set("from", Reference::resource(kind, label))
            .block(Self::new("lifecycle").set("destroy", false))
    }

    /// Adds a sentence to the comment above the block.
    pub fn comment(mut self, text: impl AsRef<str>) -> Self {
        if !self.comment.is_empty() {
            self.comment.push(' ');
        }
        self.comment.push_str(text.as_ref());
        self
    }

    /// A comment above whatever is added next.
    pub fn remark(mut self, text: impl Into<String>) -> Self {
        self.items.push(Item::Comment(text.into()));
        self
    }

    pub fn set(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Expr>) -> Self {
        self.items.push(Item::Attribute(name.into(), value.into()));
        self
    }

    pub fn set_some(self, name: &'static str, value: Option<impl Into<Expr>>) -> Self {
        match value {
            Some(value) => self.set(name, value),
            None => self,
        }
    }

    pub fn set_if(self, condition: bool, name: &'static str, value: impl Into<Expr>) -> Self {
        self.set_some(name, condition.then_some(value))
    }

    /// Sets a list, unless it is empty.
    pub fn list<T: Into<Expr>>(self, name: &'static str, items: impl IntoIterator<Item = T>) -> Self {
        let items: Vec<Expr> = items.into_iter().map(Into::into).collect();
        self.set_if(!items.is_empty(), name, Expr::List(items))
    }

    pub fn block(mut self, block: Block) -> Self {
        self.items.push(Item::Block(block));
        self
    }

    pub fn blocks(self, blocks: impl IntoIterator<Item = Block>) -> Self {
        blocks.into_iter().fold(self, Self::block)
    }

    /// A `lifecycle` block that leaves these attributes as they are.
    pub fn ignore_changes(self, attributes: &[&'static str]) -> Self {
        let ignored = attributes.iter().map(|name| Expr::keyword(name));
        self.block(Self::new("lifecycle").list("ignore_changes", ignored))
    }

    /// How other blocks refer to this resource or data source.
    pub fn reference(&self) -> Reference {
        match self.keyword {
            "data" => Reference::data(self.kind, &self.label),
            _ => Reference::resource(self.kind, &self.label),
        }
    }
}
