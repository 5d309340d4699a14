//! The files that describe genes rather than count them.

pub mod columns;
mod gff;
