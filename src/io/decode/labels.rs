//! What is known of each cell, without a string for each.

use crate::base::group;
use crate::study::label;

/// R's missing integer, which SeuratDisk writes as it is.
const R_MISSING: i32 = i32::MIN;

/// One value for each cell or gene.
#[derive(Clone, Debug)]
pub enum Labels {
    /// Numbers, of which NaN is missing.
    Numbers(Vec<f64>),
    /// Text, by its place among the levels. A code that is no place is missing.
    Coded {
        /// One code for each row.
        codes: Vec<i32>,
        /// The text of each code.
        levels: Vec<String>,
    },
}

impl Labels {
    pub(in crate::io) fn of_texts(levels: Vec<String>) -> Self {
        Self::Coded { codes: (0..levels.len() as i32).collect(), levels }
    }

    /// Spelt as Python's values are.
    pub(in crate::io) fn of_flags(flags: Vec<u8>) -> Self {
        let levels = vec!["false".into(), "true".into()];
        Self::Coded { codes: flags.into_iter().map(|flag| i32::from(flag != 0)).collect(), levels }
    }

    pub(in crate::io) fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Coded { codes, .. } => codes.len(),
        }
    }

    /// Equal for rows with the same value, once [`Labels::tidy`], and `None` for a missing one.
    pub(in crate::io) fn key(&self, row: usize) -> Option<u64> {
        match self {
            Self::Numbers(numbers) => {
                (!numbers[row].is_nan()).then(|| (numbers[row] + 0.0).to_bits())
            }
            Self::Coded { codes, levels } => {
                Some(codes[row] as u64).filter(|&code| code < levels.len() as u64)
            }
        }
    }

    /// Empty for a missing value.
    pub(in crate::io) fn text(&self, row: usize) -> String {
        match (self, self.key(row)) {
            (_, None) => String::new(),
            (Self::Coded { levels, .. }, Some(code)) => levels[code as usize].clone(),
            // 0.1 is mostly stored in single precision, and is still 0.1.
            (Self::Numbers(numbers), _) => match numbers[row] {
                short if short.fract() != 0.0 && f64::from(short as f32) == short => {
                    (short as f32).to_string()
                }
                number => number.to_string(),
            },
        }
    }

    pub(in crate::io) fn texts(&self) -> Vec<String> {
        (0..self.len()).map(|row| self.text(row)).collect()
    }

    /// Trims text as in a sample sheet, and gives equal text one code. What is empty is missing, as
    /// are R's missing integer and these `marks`.
    pub(in crate::io) fn tidy(self, marks: &[&str]) -> Self {
        let (mut codes, levels) = match self {
            Self::Coded { codes, levels } => (codes, levels),
            Self::Numbers(numbers) => {
                let known = |number| if number == f64::from(R_MISSING) { f64::NAN } else { number };
                return Self::Numbers(numbers.into_iter().map(known).collect());
            }
        };
        let levels: Vec<_> = levels.iter().map(|level| label(level.trim())).collect();
        let (firsts, places) = group(&levels);
        let tidied = Vec::from_iter(levels.iter().zip(places).map(|(level, place)| {
            let is_missing =
                level.is_empty() || marks.contains(&&**level) || level.parse() == Ok(R_MISSING);
            if is_missing { -1 } else { firsts[place] as i32 }
        }));
        codes.iter_mut().for_each(|code| *code = *tidied.get(*code as usize).unwrap_or(&-1));
        Self::Coded { codes, levels }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn tidy_labels_are_equal_or_missing() {
        let cells = ["a", " a ", "", "NA", "-2147483648"].map(String::from);
        let labels = super::Labels::of_texts(cells.into()).tidy(&["NA"]);
        assert_eq!(
            [0, 1, 2, 3, 4].map(|row| labels.key(row)),
            [Some(0), Some(0), None, None, None]
        );
    }
}
