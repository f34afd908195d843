//! A document's name, and the cluster that it says it belongs to.

use super::{Resolver, values};
use crate::diagnostic::Code;
use crate::manifest::{Document, policy};
use crate::source::Spanned;
use crate::yaml::Field;

impl Resolver<'_> {
    pub(super) fn document_name<T: Default>(
        &mut self,
        document: &Field<Document<T>>,
        what: &str,
    ) -> Spanned<String> {
        let field = &document.metadata.name;
        if !field.is_set() && !document.metadata.is_invalid() {
            self.missing(field, document.span, format!("this {what} has no name"), "Set `metadata.name`.");
        } else if field.is_set() && !values::is_object_name(field) {
            let message = format!("`{}` cannot be the name of a {what}", field.escape_debug());
            let help =
                "Use at most 253 letters, digits, `-`, `_` and `.`, with a letter or digit at each end.";
            self.refuse(Code::InvalidName, field, message, help);
        }
        Spanned::new(field.to_string(), field.span_or(document.span))
    }

    /// `annotations` starts the keys of those that keelc reads on this document.
    pub(super) fn check_metadata<T: Default>(
        &mut self,
        document: &Document<T>,
        cluster: &Spanned<String>,
        annotations: Option<&str>,
    ) {
        const OWNER: &str = "kops.k8s.io/cluster";
        let metadata = &document.metadata;
        if metadata.labels.keys().any(|key| key != OWNER) {
            self.diagnostics.push(policy::not_needed(metadata.labels.span, "metadata.labels"));
        }
        if metadata.annotations.keys().any(|key| annotations.is_none_or(|start| !key.starts_with(start))) {
            self.diagnostics.push(policy::not_needed(metadata.annotations.span, "metadata.annotations"));
        }
        if let Some(owner) = metadata.labels.get().and_then(|labels| labels.get(OWNER))
            && owner.get().is_some_and(|owner| *owner != cluster.value && !cluster.is_empty())
        {
            let message =
                format!("this document belongs to the cluster `{}`, not to `{}`", **owner, cluster.value);
            self.refuse(
                Code::ForeignGroup,
                owner,
                message,
                "Correct the label, or leave this document out of the input.",
            );
        }
    }
}
