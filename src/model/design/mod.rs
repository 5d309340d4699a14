//! From a sample sheet and a formula to a model matrix, and from a contrast to its coefficients.
//!
//! [`Terms`] are what the formula says, a [`Contrast`] weighs their cells, and a [`Design`] is the
//! matrix that a method fits. No step depends on how factors are coded or ordered.

mod carriers;
mod cells;
mod contrast;
mod curve;
mod formula;
mod matrix;
mod scanner;
mod specification;
mod subjects;
mod terms;
mod units;
mod variables;
mod wording;

pub use carriers::{Answerable, Asking};
pub use contrast::Contrast;
pub use curve::Curve;
pub(crate) use formula::{Formula, Kind, Term};
pub use matrix::Design;
pub use specification::Specification;
pub use subjects::SubjectEffect;
pub use terms::{Roles, Terms};
pub use units::Units;
pub(crate) use variables::is_categories;
