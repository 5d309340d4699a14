//! The methods paragraph, with its references and the settings.

use serde::Serialize;
use serde_json::Value;

use crate::VERSION;
use crate::analysis::compare::references;
use crate::analysis::gene_sets::SetTest;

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
        let mut methods = Self::default();
        paragraphs.into_iter().for_each(|paragraph| methods.push(paragraph));
        works.into_iter().for_each(|work| methods.cite(work));
        methods
    }

    fn push(&mut self, paragraph: String) {
        references(&paragraph).into_iter().for_each(|work| self.cite(work));
        self.paragraphs.push(paragraph);
    }

    fn cite(&mut self, (cited, work): (&str, &str)) {
        if !self.references.iter().any(|reference| reference.starts_with(cited)) {
            self.references.push(format!("{cited}. {work}"));
            self.references.sort();
        }
    }

    pub fn sets(&mut self, sets: &SetTest) {
        self.push(sets.methods());
    }

    pub fn replicates(&mut self) {
        self.push(format!(
            "Each gene's counts were compared across replicates with rnadelta {VERSION}, by a Poisson \
             likelihood-ratio test and a Bayesian predictive test, under each normalisation (Gupta et al. 2012)."
        ));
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
