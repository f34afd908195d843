//! Expressions. A Rust string always becomes literal text: only these types can make Terraform evaluate anything.

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expr {
    Bool(bool),
    Number(i64),
    Text(Text),
    /// Text of several lines. It is quoted instead where a heredoc could not carry it unchanged.
    Heredoc(Text),
    Reference(Reference),
    List(Vec<Expr>),
    Object(Vec<(String, Expr)>),
    Call(&'static str, Vec<Expr>),
    /// Syntax of our own, such as an operator, with a `{}` for each operand.
    Syntax(&'static str, Vec<Expr>),
}

impl Expr {
    pub fn list<T: Into<Expr>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub fn object<K: Into<String>, V: Into<Expr>>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        Self::Object(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }

    pub fn call(function: &'static str, arguments: impl IntoIterator<Item = Expr>) -> Self {
        Self::Call(function, arguments.into_iter().collect())
    }

    /// A bare word or path, as `ignore_changes` and a variable's `type` take them.
    pub fn keyword(word: &'static str) -> Self {
        Self::Syntax(word, Vec::new())
    }
}

/// A string made of literal text and interpolated expressions.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Text(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Literal(String),
    Expr(Expr),
}

impl Text {
    /// Appends literal text or an expression.
    pub fn push(&mut self, value: impl Into<Expr>) {
        match value.into() {
            Expr::Text(text) | Expr::Heredoc(text) => {
                text.0.into_iter().for_each(|part| self.push_part(part))
            }
            other => self.push_part(Part::Expr(other)),
        }
    }

    #[must_use]
    pub fn then(mut self, value: impl Into<Expr>) -> Self {
        self.push(value);
        self
    }

    /// No two literals are adjacent, and none is empty.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    fn push_part(&mut self, part: Part) {
        match (self.0.last_mut(), part) {
            (Some(Part::Literal(last)), Part::Literal(next)) => last.push_str(&next),
            (_, part) => self.0.push(part),
        }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(if text.is_empty() { Vec::new() } else { vec![Part::Literal(text)] })
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// A path to a resource, data source, local or variable, or to one of its attributes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference(String);

impl Reference {
    pub fn resource(kind: &'static str, label: &str) -> Self {
        Self([kind, ".", label].concat())
    }

    pub fn data(kind: &'static str, label: &str) -> Self {
        Self(["data.", kind, ".", label].concat())
    }

    /// A data source if the object exists already, else the resource of the same type.
    pub fn either(exists: bool, kind: &'static str, label: &str) -> Self {
        if exists { Self::data(kind, label) } else { Self::resource(kind, label) }
    }

    pub fn local(name: &str) -> Self {
        Self(["local.", name].concat())
    }

    pub fn variable(name: &'static str) -> Self {
        Self(["var.", name].concat())
    }

    /// An attribute of this object. `path` may go deeper: `all_fixed_ips[0]`.
    pub fn get(&self, path: &'static str) -> Expr {
        Expr::Reference(Self([&self.0, ".", path].concat()))
    }

    pub fn id(&self) -> Expr {
        self.get("id")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

macro_rules! expr_from {
    ($($type:ty => |$value:ident| $expr:expr;)*) => {$(
        impl From<$type> for Expr {
            fn from($value: $type) -> Self {
                $expr
            }
        }
    )*};
}

expr_from! {
    bool => |value| Self::Bool(value);
    i32 => |value| Self::Number(value.into());
    u16 => |value| Self::Number(value.into());
    u32 => |value| Self::Number(value.into());
    &str => |value| Self::Text(value.into());
    &String => |value| Self::Text(value.as_str().into());
    String => |value| Self::Text(value.into());
    Text => |value| Self::Text(value);
    Reference => |value| Self::Reference(value);
    &Reference => |value| Self::Reference(value.clone());
    &Expr => |value| value.clone();
}

impl From<&serde_json::Value> for Expr {
    fn from(value: &serde_json::Value) -> Self {
        use serde_json::Value;
        match value {
            Value::Null => Self::keyword("null"),
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => number
                .as_i64()
                .map_or_else(|| Self::call("tonumber", [number.to_string().into()]), Self::Number),
            Value::String(text) => text.into(),
            Value::Array(items) => Self::list(items),
            Value::Object(entries) => Self::object(entries),
        }
    }
}
