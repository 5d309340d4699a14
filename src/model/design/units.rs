//! What counts as a replicate: the individuals of a study, and the cells that their samples fall in.

use std::collections::BTreeSet;

use super::Terms;
use super::variables::Values;
use crate::base::group;

/// A study's units. A difference is judged against the subjects, however many samples each gave.
#[derive(Clone, Debug)]
pub struct Units {
    /// What names the individuals, such as `donor` or `arm:patient`. Without it, each sample is one.
    pub name: Option<String>,
    /// Each sample's subject.
    pub subjects: Vec<usize>,
    /// Each subject's samples.
    pub members: Vec<Vec<usize>>,
    /// Each subject's label. Empty where no individuals are named.
    pub labels: Vec<String>,
    /// Each sample's cell: the samples of one agree in every column of the design but the individual.
    pub cells: Vec<usize>,
}

impl Units {
    /// All the samples of the subjects that gave these.
    pub fn of_same_subjects(&self, samples: &[usize]) -> BTreeSet<usize> {
        samples.iter().flat_map(|&sample| &self.members[self.subjects[sample]]).copied().collect()
    }

    /// Do some subject's samples differ in `codes`, so that its levels can be compared within subjects?
    pub fn varies_within(&self, codes: &[usize]) -> bool {
        self.members.iter().any(|own| own.iter().any(|&sample| codes[sample] != codes[own[0]]))
    }
}

impl Terms {
    /// The units that the design declares.
    pub fn units(&self) -> Units {
        let factor = self.individual.and_then(|variable| self.factor(variable));
        let (firsts, subjects) =
            group((0..self.samples).map(|sample| factor.map_or(sample, |own| own.codes[sample])));
        let mut members = vec![Vec::new(); firsts.len()];
        subjects.iter().enumerate().for_each(|(sample, &subject)| members[subject].push(sample));
        let labels = factor
            .iter()
            .flat_map(|own| firsts.iter().map(|&sample| own.levels[own.codes[sample]].clone()));
        let others: Vec<_> = (0..self.variables.len())
            .filter(|&variable| Some(variable) != self.individual && self.uses(variable))
            .collect();
        let cell = |sample: usize| {
            Vec::from_iter(others.iter().map(|&variable| match &self.variables[variable].values {
                Values::Categories(factor) => factor.codes[sample] as u64,
                Values::Numbers(numbers, _) => numbers[sample].to_bits(),
            }))
        };
        Units {
            name: self.individual.map(|variable| self.variables[variable].label.clone()),
            labels: labels.collect(),
            cells: group((0..self.samples).map(cell)).1,
            subjects,
            members,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Specification;
    use super::*;
    use crate::study::Sheet;

    fn units(design: &str) -> Units {
        let column =
            |name: &str, cells: &str| (name.into(), cells.chars().map(String::from).collect());
        let columns = vec![column("arm", "aaaabbbb"), column("patient", "xxyyxxyy")];
        let sheet = Sheet::new((0..8).map(|sample| sample.to_string()).collect(), columns);
        let asked = Specification { design: Some(design), ..Specification::default() };
        Terms::new(&sheet, asked, &mut Default::default()).unwrap().units()
    }

    #[test]
    fn two_columns_together_can_name_the_individuals() {
        let (crossed, nested) = (units("~ arm + (1|patient)"), units("~ arm + (1|arm:patient)"));
        assert_eq!(crossed.members, [[0, 1, 4, 5], [2, 3, 6, 7]]);
        assert_eq!(nested.labels, ["a:x", "a:y", "b:x", "b:y"]);
        assert!(crossed.varies_within(&crossed.cells) && !nested.varies_within(&nested.cells));
    }

    #[test]
    fn without_individuals_each_sample_is_one() {
        assert_eq!(units("~ arm + patient").members.len(), 8);
    }
}
