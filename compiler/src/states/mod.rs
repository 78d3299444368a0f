//! From declared states to a graph, by way of what Salt calls high and low data.

pub(crate) mod compile;
pub(crate) mod graph;
mod high;
mod low;
pub(crate) mod reaction;
