//! A serde deserializer over the tree. It records each fault and goes on, and lists every key that it met.

use std::cell::RefCell;
use std::collections::HashMap;

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, SeqAccess, Visitor,
};

use super::field::FIELD;
use super::{Entry, Field, Node, Value, boolean, has_placeholder, integer, placeholder};
use crate::diagnostic::{Code, Diagnostic, closest, letter_case, listed, set_twice_by_case};
use crate::source::Span;

/// What was found beside the value.
#[derive(Default)]
pub struct Reading<'a> {
    pub diagnostics: Vec<Diagnostic>,
    pub visits: Vec<Visit<'a>>,
}

/// A key of a mapping that was read as a struct.
pub struct Visit<'a> {
    /// Such as `spec.subnets[]`, in the struct's own spelling. Empty at the top.
    pub parent_path: String,
    pub parent: &'a Node,
    pub entry: &'a Entry,
    /// The struct's field that took it, if any did.
    pub field: Option<&'static str>,
    pub fields: &'static [&'static str],
}

impl Node {
    pub fn read<T: DeserializeOwned + Default>(&self) -> (Field<T>, Reading<'_>) {
        let reading = RefCell::default();
        let reader = Reader { node: self, path: String::new(), reading: &reading };
        (serde::Deserialize::deserialize(reader).unwrap_or_default(), reading.into_inner())
    }
}

struct Reader<'a, 'r> {
    node: &'a Node,
    path: String,
    reading: &'r RefCell<Reading<'a>>,
}

impl<'a> Reader<'a, '_> {
    fn child(&self, node: &'a Node, separator: &str, step: &str) -> Self {
        let path =
            if self.path.is_empty() { step.to_owned() } else { [&self.path, separator, step].concat() };
        Self { node, path, reading: self.reading }
    }

    fn report(&self, diagnostic: Diagnostic) {
        self.reading.borrow_mut().diagnostics.push(diagnostic);
    }

    fn fail(&self, code: Code, expected: &str, help: &str) -> Error {
        let Node { span, .. } = *self.node;
        self.report(match self.node.text() {
            Some(text) if has_placeholder(text) => placeholder(span),
            _ => code.at(
                span,
                format!("`{}` must be {expected}, but it is {}", self.path, self.node.describe()),
                help,
            ),
        });
        Error::custom("reported")
    }

    fn entries(&self) -> Result<&'a [Entry], Error> {
        match &self.node.value {
            Value::Map(entries) => Ok(entries),
            _ => Err(self.fail(
                Code::WrongType,
                "a mapping",
                "Write `key: value` lines under it, indented, or `{}` for none.",
            )),
        }
    }

    /// The word of `words` that `written` is, in any letter case.
    fn spelling(&self, written: &str, span: Span, words: &[&'static str]) -> Option<&'static str> {
        if let Some(word) = words.iter().find(|word| **word == written) {
            return Some(word);
        }
        let word = words.iter().find(|word| word.eq_ignore_ascii_case(written.trim()))?;
        self.reading.borrow_mut().diagnostics.extend(letter_case(written, word, span));
        Some(word)
    }
}

impl<'de> IntoDeserializer<'de> for Reader<'_, '_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Reader<'_, '_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node.value {
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
            _ => self.deserialize_string(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let help = "Write one value. If it has `: ` in it or starts with a bracket, put it in quotes.";
        visitor.visit_str(self.node.text().ok_or_else(|| self.fail(Code::WrongType, "text", help))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let value = self.node.text().and_then(boolean);
        visitor.visit_bool(
            value.ok_or_else(|| self.fail(Code::WrongType, "true or false", "Write `true` or `false`."))?,
        )
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let value =
            self.node.text().and_then(integer).and_then(|number| i32::try_from(number).ok()?.try_into().ok());
        let help = "Write digits only: no unit, separator or leading zero, and at most 2147483647.";
        visitor.visit_u32(value.ok_or_else(|| self.fail(Code::WrongType, "a whole number, 0 or more", help))?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Value::List(items) = &self.node.value else {
            return Err(self.fail(
                Code::WrongType,
                "a list",
                "Start each item with `- ` on a line of its own, or write `[a, b]`.",
            ));
        };
        visitor.visit_seq(SeqDeserializer::new(items.iter().map(|item| self.child(item, "", "[]"))))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let entries = self
            .entries()?
            .iter()
            .map(|entry| (entry.key.as_str(), self.child(&entry.node, ".", &entry.key)));
        visitor.visit_map(MapDeserializer::new(entries))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut first_at = HashMap::new();
        let mut known = Vec::new();
        for entry in self.entries()? {
            let field = self.spelling(&entry.key, entry.key.span, fields);
            if let Some(field) = field {
                if let Some(first) = first_at.insert(field, entry.key.span) {
                    self.report(set_twice_by_case(field, entry.key.span, first));
                    continue;
                }
                known.push((field, self.child(&entry.node, ".", field)));
            }
            let visit = Visit { parent_path: self.path.clone(), parent: self.node, entry, field, fields };
            self.reading.borrow_mut().visits.push(visit);
        }
        visitor.visit_map(MapDeserializer::new(known.into_iter()))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let text = self.node.text().unwrap_or_default();
        let Some(variant) = self.spelling(text, self.node.span, variants) else {
            let help = closest(text, variants.iter().copied())
                .map_or_else(|| "Write one of those.".to_owned(), |meant| format!("Did you mean `{meant}`?"));
            return Err(self.fail(Code::InvalidValue, &listed(variants, "or"), &help));
        };
        visitor.visit_enum(variant.into_deserializer())
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Error> {
        if name != FIELD {
            return visitor.visit_newtype_struct(self);
        }
        let Node { span, .. } = *self.node;
        let value = (!matches!(self.node.value, Value::Null)).then_some(self);
        visitor.visit_seq(FieldParts { span: Some([span.file, span.start, span.end]), value })
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u64 f32 f64 char str bytes byte_buf option unit unit_struct tuple tuple_struct
        identifier ignored_any
    }
}

/// What a [`Field`] asks for: the span, then the value unless that is null.
struct FieldParts<'a, 'r> {
    span: Option<[u32; 3]>,
    value: Option<Reader<'a, 'r>>,
}

impl<'de> SeqAccess<'de> for FieldParts<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        match self.span.take() {
            Some(span) => seed.deserialize(SeqDeserializer::new(span.into_iter())).map(Some),
            None => self.value.take().map(|value| seed.deserialize(value)).transpose(),
        }
    }
}
