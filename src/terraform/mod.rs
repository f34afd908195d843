//! Terraform's syntax: blocks, typed references, escaping and printing. Knows nothing of clusters.

mod block;
mod escape;
mod expr;
mod print;

pub use block::Block;
pub use expr::{Expr, Part, Reference, Text};
pub use print::{Document, pad};
#[cfg(test)]
mod tests;
