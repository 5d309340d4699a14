//! The digest of many comparisons.

use std::cmp::Reverse;
use std::fmt;

use super::layout::{Digest, Listing};
use crate::analysis::batch::Batch;
use crate::base::error::quoted;
use crate::base::group;
use crate::present::figure::thousands;

/// The digest lists up to this many comparisons. Of more, it lists the few with most calls.
const MOST_LISTED: usize = 20;
const FEW: usize = 10;

impl Batch {
    /// The user's title, or else what was compared.
    pub(crate) fn title(&self) -> String {
        self.results[0].1.summary.options.title.clone().unwrap_or_else(|| self.question())
    }

    /// What was compared.
    pub(crate) fn question(&self) -> String {
        let summary = &self.results[0].1.summary;
        let (first, made) = (&summary.comparison, self.results.len());
        let all = || self.results.iter().map(|(labels, asked)| (labels, &asked.summary.comparison));
        let is_each_target = all().all(|(labels, asked)| {
            asked.target.as_ref() == labels.last() && asked.reference == first.reference
        });
        let question = match (&summary.options.condition, &first.reference) {
            _ if all().all(|(_, asked)| asked.title == first.title) => first.title.clone(),
            (Some(column), Some(level)) if is_each_target => format!("Each {column} vs {level}"),
            _ if self.failures.is_empty() => format!("{} comparisons", thousands(made)),
            _ => format!("{made} of {} comparisons", made + self.failures.len()),
        };
        match self.split_by() {
            [] => question,
            columns => format!("{question}, by {}", columns.join(" and ")),
        }
    }

    /// The sheet columns that split the study.
    pub(crate) fn split_by(&self) -> &[String] {
        let (labels, first) = &self.results[0];
        let within = first.summary.comparison.within.as_ref();
        let count = (0..=labels.len()).rfind(|&count| within == Some(&labels[..count].join(", ")));
        &self.keys[..count.unwrap_or(0)]
    }

    /// How many comparisons call genes, and how many genes, in a sentence.
    pub(crate) fn answer(&self) -> String {
        let panel = self.panel();
        let (rule, total) = (panel.results[0].rule(), thousands(self.results.len()));
        let callers =
            panel.results.iter().filter(|result| result.summary.genes.significant > 0).count();
        let genes = match panel.called_anywhere().iter().filter(|&&call| call).count() {
            0 => return format!("No gene is called at {rule} in any of the comparisons."),
            1 => "1 gene is".to_owned(),
            genes => format!("{} genes are", thousands(genes)),
        };
        let place = match self.results.len() {
            1 => String::new(),
            all if all == callers => format!(" in one or more of the {total} comparisons"),
            _ => format!(", in {} of the {total} comparisons", thousands(callers)),
        };
        format!("{genes} called at {rule}{place}.")
    }

    /// The comparisons in their order, or of more than `most`, the `few` that call most genes.
    pub(crate) fn strongest(&self, most: usize, few: usize) -> Vec<usize> {
        let mut indices = Vec::from_iter(0..self.results.len());
        if indices.len() > most {
            indices.sort_by_key(|&index| Reverse(self.results[index].1.summary.genes.significant));
            indices.truncate(few);
        }
        indices
    }

    /// The comparisons that a digest lists.
    pub(crate) fn listed(&self) -> Vec<usize> {
        self.strongest(MOST_LISTED, FEW)
    }

    /// One line for each of the first comparisons that could not be tested.
    pub(crate) fn failure_lines(&self) -> Vec<String> {
        abridge(
            self.failures
                .iter()
                .map(|(labels, reason)| format!("Not tested: '{}': {reason}", labels.join(", "))),
        )
    }

    /// What needs attention: the comparisons that could not be tested, and the warnings of the others.
    pub(crate) fn warnings(&self) -> Vec<String> {
        [self.failure_lines(), self.remarks(true)].concat()
    }

    /// The warnings, or the other main notes, each once. Those that differ only in their numbers count as one.
    pub(super) fn remarks(&self, warnings: bool) -> Vec<String> {
        let mut all = Vec::new();
        for (labels, result) in &self.results {
            let notes = result.main_notes().into_iter();
            let notes = notes.filter(|note| result.summary.warnings.contains(note) == warnings);
            all.extend(notes.map(|note| (labels.join(", "), note)));
        }
        let (firsts, places) = group(all.iter().map(|(_, note)| wording(note, warnings)));
        let mut kinds = vec![Vec::new(); firsts.len()];
        all.iter().zip(places).for_each(|(remark, place)| kinds[place].push(remark));
        let line = |kind: &Vec<&(String, String)>| {
            let ((name, note), others) = (kind[0], &kind[1..]);
            let is_same = others.iter().all(|(_, other)| other == note);
            let others = quoted(others.iter().map(|(name, _)| name));
            match kind.len() {
                uses if is_same && uses >= self.results.len() => note.clone(),
                1 => format!("'{name}': {note}"),
                _ if is_same => format!("'{name}', {others}: {note}"),
                _ => format!("'{name}': {note} Likewise in {others}."),
            }
        };
        abridge(kinds.iter().map(line))
    }

    fn listing(&self) -> Listing {
        let title = |index: usize| &self.results[index].1.summary.comparison.title;
        // A contrast's id need not say what was compared.
        let has_titles = (0..self.results.len()).any(|index| {
            title(index) != title(0)
                && !title(index).starts_with(&self.results[index].0[self.keys.len() - 1])
        });
        let row = |index: usize| {
            let (labels, result) = &self.results[index];
            let genes = result.summary.genes;
            let counts = [genes.up, genes.down, genes.tested, result.samples_compared()]
                .map(|count| count.to_string());
            let title = has_titles.then(|| title(index).clone());
            labels.iter().cloned().chain(title).chain(counts).collect()
        };
        let titles = has_titles.then_some("comparison").into_iter();
        let others = titles.chain(["up", "down", "tested", "samples"]).map(String::from);
        let mut listed = self.listed();
        let calls = |index: usize| self.results[index].1.summary.genes.significant;
        listed.retain(|&index| self.results.len() <= MOST_LISTED || calls(index) > 0);
        Listing {
            headings: self.keys.iter().cloned().chain(others).collect(),
            rows: listed.into_iter().map(row).collect(),
            names: self.keys.len() + usize::from(has_titles),
        }
    }

    /// What it prints as.
    pub fn digest(&self) -> Digest {
        let mut answer = self.answer() + " Up means higher in the level named first.";
        let listing = self.listing();
        if self.results.len() > MOST_LISTED && !listing.rows.is_empty() {
            answer += " These call most:";
        }
        let (warnings, mut notes) = (self.warnings(), self.remarks(false));
        let first = &self.results[0].1;
        let is_general = self
            .results
            .iter()
            .all(|(_, own)| own.summary.samples.left_out == first.summary.samples.left_out);
        if let Some(note) =
            first.left_out_note(notes.iter().chain(&warnings)).filter(|_| is_general)
        {
            notes.insert(0, note);
        }
        Digest { title: self.title(), answer, listing, warnings, notes }
    }
}

/// A remark without its numbers. The names that it quotes stay only in a warning, which is about them.
fn wording(remark: &str, is_warning: bool) -> String {
    let stays = |word: &&str| match word.contains('\'') {
        true => is_warning,
        false => !word.contains(|letter: char| letter.is_ascii_digit()),
    };
    remark.split(' ').filter(stays).collect()
}

fn abridge(mut lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut shown: Vec<_> = lines.by_ref().take(FEW).collect();
    let more = lines.count();
    shown.extend((more > 0).then(|| format!("and {more} more, which the summary lists")));
    shown
}

impl fmt::Display for Batch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.digest().fmt(out)
    }
}
