//! The digests of sample checks and of power.

use std::fmt;

use crate::analysis::power::Power;
use crate::analysis::qc::Qc;
use crate::base::error::quoted;
use crate::base::notes;
use crate::math::order::quantile;

const COLUMNS_SHOWN: usize = 5;
const WANTED_POWER: f64 = 0.8;

impl Qc {
    /// A number of reads, as people say it.
    pub(crate) fn reads(count: f64) -> String {
        if count >= 1e6 { format!("{:.1} million", count / 1e6) } else { format!("{count:.0}") }
    }

    /// One of the table's number columns.
    pub(crate) fn numbers(&self, name: &str) -> &[f64] {
        self.table.numbers(name).expect("the table has this column")
    }

    /// The samples that have any flag.
    pub(crate) fn flagged(&self) -> Vec<usize> {
        (0..self.flags.len()).filter(|&sample| !self.flags[sample].is_empty()).collect()
    }

    /// The outcome in one sentence.
    pub(crate) fn answer(&self) -> String {
        let samples = self.flags.len();
        match self.flagged().len() {
            0 => format!("None of the {samples} samples is flagged."),
            1 => format!("1 of the {samples} samples needs a look."),
            flagged => format!("{flagged} of the {samples} samples need a look."),
        }
    }
}

impl fmt::Display for Qc {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("{}\n", self.answer());
        let [least, middle, most] =
            [0.0, 0.5, 1.0].map(|share| Qc::reads(quantile(self.numbers("reads"), share)));
        text += &format!("  Reads    {middle} in the median sample, from {least} to {most}\n");
        if let (Some(columns), Some(shares), []) =
            (self.variation.text("column"), self.variation.numbers("explained"), &self.parts[..])
        {
            let shown = columns.iter().zip(shares).take(COLUMNS_SHOWN);
            let shown: Vec<_> =
                shown.map(|(column, share)| format!("'{column}' {:.0}%", 100.0 * share)).collect();
            if !shown.is_empty() {
                text += &format!(
                    "  Sheet    the variation that each column explains: {}\n",
                    shown.join(", ")
                );
            }
        }
        let mut kinds = self.flags.concat();
        kinds.sort_unstable();
        kinds.dedup();
        for kind in kinds {
            let samples = self
                .sheet
                .samples()
                .iter()
                .zip(&self.flags)
                .filter(|(_, flags)| flags.contains(&kind));
            text +=
                &format!("  Flag     {}: {}\n", kind.word(), quoted(samples.map(|(name, _)| name)));
        }
        text += &Remarks(&self.notes, &self.warnings).to_string();
        out.write_str(text.trim_end())
    }
}

impl Power {
    /// What `replicates` counts.
    pub(crate) fn unit(&self) -> &'static str {
        match self.options.pair {
            None => "Samples in each group",
            Some(_) if self.is_nested => "Subjects in each group",
            Some(_) if self.samples_each.is_some() => "Subjects",
            Some(_) => "Pairs",
        }
    }

    /// The smallest study that finds most changed genes, in one sentence.
    pub(crate) fn answer(&self) -> String {
        let enough = self
            .rows
            .iter()
            .filter(|row| row.power >= WANTED_POWER)
            .min_by_key(|row| row.replicates);
        let best = || self.rows.iter().max_by(|a, b| a.power.total_cmp(&b.power));
        let row = enough.or_else(best).expect("there is at least one plan");
        format!(
            "{}{} {} at {} reads would find {:.0}% of the changed genes.",
            if enough.is_some() { "" } else { "At best, " },
            row.replicates,
            self.unit().to_lowercase(),
            Qc::reads(row.reads),
            100.0 * row.power
        )
    }

    /// What was simulated, in one sentence.
    pub(crate) fn question(&self) -> String {
        let sampling = self.samples_each.map_or(String::new(), |count| {
            let each = if self.is_nested { "" } else { " in each condition" };
            format!(
                " As in the pilot, a subject gives {} samples{each}.",
                (10.0 * count).round() / 10.0
            )
        });
        format!(
            "The share of changed genes found at FDR < {:?}, if {} of the {} tested genes change by a log2 fold change of {}.{sampling}",
            self.fdr, self.changed, self.tested, self.lfc
        )
    }
}

impl fmt::Display for Power {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.answer())?;
        writeln!(out, "  Found    {}", self.question())?;
        notes::write(out, &self.warnings, &self.warnings)?;
        let unit = match self.options.pair {
            Some(_) => self.unit().trim_end_matches(" in each group"),
            None => "Replicates",
        };
        write!(out, "\n  {unit:>10}  {:>14}  Found  Calls", "Reads")?;
        for row in &self.rows {
            let (share, depth) = (100.0 * row.power, Qc::reads(row.reads));
            write!(
                out,
                "\n  {:>10}  {depth:>14}  {share:>4.0}%  {:>5.0}",
                row.replicates, row.calls
            )?;
        }
        Ok(())
    }
}

struct Remarks<'a>(&'a [String], &'a [String]);

impl fmt::Display for Remarks<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        notes::write(out, self.0, self.1)
    }
}
