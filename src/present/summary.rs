//! The record of a run as JSON, with its methods paragraph.

use serde_json::{Map, Value, json};

use super::Analysis;
use crate::Comparison;
use crate::analysis::batch::Batch;
use crate::analysis::usage::Usage;

impl Comparison {
    /// The summary as JSON.
    pub fn record(&self) -> Value {
        let mut record = json!(self.summary);
        record["methods"] = self.methods().into();
        record
    }
}

impl Batch {
    /// The record of every run and every failure.
    pub fn record(&self) -> Value {
        let named = |labels: &[String]| {
            Map::from_iter(self.keys.iter().cloned().zip(labels.iter().cloned().map(Value::from)))
        };
        let result = |(labels, result): &(Vec<_>, Comparison)| json!({ "labels": named(labels), "summary": result.record() });
        let failure =
            |(labels, reason): &(Vec<_>, _)| json!({ "labels": named(labels), "reason": reason });
        json!({
            "version": crate::VERSION,
            "comparisons": Value::from_iter(self.results.iter().map(result)),
            "failures": Value::from_iter(self.failures.iter().map(failure)),
        })
    }
}

impl Usage {
    /// The text of `--summary`.
    pub fn summary(&self) -> String {
        format!("{:#}\n", self.single().map_or_else(|| self.0.record(), Comparison::record))
    }
}

impl Analysis<'_> {
    /// The text of `--summary`, with the record of each comparison's sets under `gene_sets`.
    pub fn summary(&self) -> String {
        let mut record = self.batch.map_or_else(|| self.results[0].record(), Batch::record);
        for (index, sets) in self.sets.iter().enumerate() {
            let summary = match self.batch {
                Some(_) => &mut record["comparisons"][index]["summary"],
                None => &mut record,
            };
            summary["gene_sets"] = json!(sets.summary);
        }
        format!("{record:#}\n")
    }
}
