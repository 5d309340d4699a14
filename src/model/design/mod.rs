//! From a sample sheet and a formula to a model matrix, and from a contrast to its coefficients.
//!
//! [`Terms`] are what the formula says, a [`Contrast`] weighs their cells, and a [`Design`] is the
//! matrix that a method fits. No step depends on how factors are coded or ordered.

mod carriers;
mod contrast;
mod curve;
mod formula;
mod matrix;
mod scanner;
mod subjects;
mod terms;
mod units;
mod wording;

pub use carriers::{Answerable, Asking};
pub use contrast::Contrast;
pub use curve::Curve;
pub(crate) use formula::{Formula, Kind, Term};
pub use matrix::Design;
pub use subjects::SubjectEffect;
pub(crate) use terms::is_categories;
pub use terms::{Roles, Specification, Terms};
pub use units::Units;
