//! Text to a tree with spans, and typed values from that tree. Knows nothing of clusters.

mod de;
mod field;
mod node;
mod parse;
mod slips;

pub use de::{Reading, Visit};
pub use field::{Field, List, Loose, Map};
pub use node::{Entry, Node, Value, boolean, integer};
pub use parse::parse;
pub use slips::{has_placeholder, placeholder};
