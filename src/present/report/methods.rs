//! The methods paragraph, with its references and the settings.

use serde::Serialize;
use serde_json::Value;

use crate::present::paragraph::references;

/// What was done, in words fit for a paper.
#[derive(Default)]
pub(crate) struct Methods {
    pub(super) paragraphs: Vec<String>,
    pub(super) references: Vec<String>,
}

impl Methods {
    /// Paragraphs, and each work as they cite it and in full.
    pub fn new<'a>(
        paragraphs: impl IntoIterator<Item = String>,
        works: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let paragraphs = Vec::from_iter(paragraphs);
        let mut all: Vec<(&str, &str)> = references(&paragraphs.join(" "));
        all.extend(works);
        all.sort_by_key(|&(cited, _)| cited);
        all.dedup_by_key(|&mut (cited, _)| cited);
        let references = all.iter().map(|(cited, work)| format!("{cited}. {work}")).collect();
        Self { paragraphs, references }
    }
}

/// The options that are set, by name.
pub(crate) fn settings(options: &impl Serialize) -> Vec<(String, String)> {
    fn words(value: &Value) -> String {
        match value {
            Value::Null | Value::Bool(false) => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(values) => values.iter().map(words).collect::<Vec<_>>().join(", "),
            value => value.to_string(),
        }
    }
    let options = serde_json::json!(options);
    let all =
        options.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), words(value)));
    // These change no number, and an order may name the levels of a column that is not shown.
    all.filter(|(name, value)| !value.is_empty() && name != "order" && name != "title").collect()
}
