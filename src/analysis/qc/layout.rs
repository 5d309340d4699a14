//! What the sheet says of how samples are related.

use crate::Result;
use crate::base::group;
use crate::model::design::{Contrast, Specification, Terms};
use crate::study::{Factor, Sheet};

/// Samples sorted into groups. Groups and their members are in the order of the samples' names.
#[derive(Clone, Debug)]
pub(super) struct Groups {
    /// Each sample's group.
    pub of: Vec<usize>,
    pub members: Vec<Vec<usize>>,
}

impl Groups {
    /// Groups the samples, listed in `order`, that have equal keys.
    pub fn new<K: Eq + std::hash::Hash>(order: &[usize], key: impl Fn(usize) -> K) -> Self {
        let (firsts, places) = group(order.iter().map(|&sample| key(sample)));
        let mut groups = Self { of: vec![0; order.len()], members: vec![Vec::new(); firsts.len()] };
        for (&sample, place) in order.iter().zip(places) {
            groups.of[sample] = place;
            groups.members[place].push(sample);
        }
        groups
    }

    /// The members of a sample's group.
    pub fn with(&self, sample: usize) -> &[usize] {
        &self.members[self.of[sample]]
    }

    pub fn share(&self, a: usize, b: usize) -> bool {
        self.of[a] == self.of[b]
    }

    /// The samples that share both a group here and one in `other`.
    pub fn split(&self, order: &[usize], other: &Self) -> Self {
        Self::new(order, |sample| (self.of[sample], other.of[sample]))
    }

    /// Has a group two samples or more, on average?
    pub fn has_replicates(&self) -> bool {
        2 * self.members.len() <= self.of.len()
    }

    /// Each sample with the next in its group.
    pub fn neighbours(&self) -> Vec<[usize; 2]> {
        self.members.iter().flat_map(|group| group.windows(2).map(|two| [two[0], two[1]])).collect()
    }
}

/// A column of the sheet that the design uses.
pub(super) struct Role {
    pub column: String,
    pub factor: Factor,
    pub groups: Groups,
}

impl Role {
    fn new(column: String, factor: Factor, order: &[usize]) -> Self {
        Self { column, groups: Groups::new(order, |sample| factor.codes[sample]), factor }
    }

    pub fn label(&self, sample: usize) -> &str {
        &self.factor.levels[self.factor.codes[sample]]
    }
}

/// The design, as far as the checks need it.
pub(super) struct Layout<'a> {
    pub sheet: &'a Sheet,
    pub terms: &'a Terms,
    /// The samples by name, so that no check depends on the order of the columns.
    pub order: Vec<usize>,
    /// The categories that the question is about.
    pub conditions: Vec<Role>,
    /// The individuals that the design declares, or that one of its terms evidently names.
    pub subject: Option<Role>,
    /// Each such individual's samples. Where there are none, each sample is one.
    pub individuals: Groups,
    /// Samples that agree in the condition, and in as many other categories as leave replicates.
    pub cells: Groups,
    /// Samples that agree in every column of the design but the individual.
    pub replicates: Groups,
    /// Samples that agree in every column that the question is about.
    pub tested: Groups,
    /// Whether the design declares no individuals, so that an unused column may name them.
    pub seeks_individuals: bool,
}

impl<'a> Layout<'a> {
    /// `terms` are those that were `asked` for, and `contrast` is the question, if there is one.
    pub fn new(
        sheet: &'a Sheet,
        terms: &'a Terms,
        asked: Specification,
        contrast: &[String],
    ) -> Result<Self> {
        let roles = terms.roles();
        // A fit that has no question yet may be asked about any column.
        let about = match contrast {
            [] => Vec::from_iter(asked.condition.map(str::to_owned)),
            texts => Contrast::parse(terms, texts)?.columns(terms),
        };
        let is_tested = |name: &&String| about.is_empty() || about.contains(name);
        let mut order: Vec<_> = (0..sheet.samples().len()).collect();
        order.sort_by_key(|&sample| &sheet.samples()[sample]);
        let tested = roles.columns().filter(is_tested).map(|name| sheet.column(name));
        let tested: Vec<_> = tested.collect::<Result<_>>()?;
        let tested =
            Groups::new(&order, |sample| Vec::from_iter(tested.iter().map(|cells| &cells[sample])));
        let units = terms.units();
        let seeks_individuals = units.name.is_none() && tested.members.len() > 1;
        let factor = Factor { levels: units.labels, codes: units.subjects };
        let mut subject = units.name.map(|column| Role::new(column, factor, &order));

        let role = |column: &String| {
            sheet.factor(column).map(|factor| Role::new(column.clone(), factor, &order))
        };
        let is_other =
            |column: &&String| subject.as_ref().is_none_or(|role| role.column != **column);
        let mut factors: Vec<_> =
            roles.factors.iter().filter(is_other).map(role).collect::<Result<_>>()?;
        factors.sort_by_key(|role| (role.factor.levels.len(), role.column.clone()));
        let (conditions, mut others): (Vec<_>, Vec<_>) =
            factors.into_iter().partition(|role| is_tested(&&role.column));
        let is_declared = subject.is_some();
        if let (None, [condition]) = (&subject, &conditions[..]) {
            // A formula such as `~ donor + condition` names the individual as a plain term.
            subject = others.pop_if(|role| {
                condition.groups.split(&order, &role.groups).members.len() == order.len()
            });
        }
        let mut categories = conditions.iter().chain(&others).map(|role| &role.groups);
        let first = categories.next().cloned().unwrap_or_else(|| Groups::new(&order, |_| ()));
        let cells = categories.fold(first, |cells, by| {
            Some(cells.split(&order, by)).filter(Groups::has_replicates).unwrap_or(cells)
        });
        let replicates = match subject.is_some() && !is_declared {
            true => others.iter().fold(cells.clone(), |cells, by| cells.split(&order, &by.groups)),
            false => Groups::new(&order, |sample| units.cells[sample]),
        };
        let individuals = match &subject {
            Some(subject) => subject.groups.clone(),
            None => Groups::new(&order, |sample| sample),
        };
        Ok(Self {
            sheet,
            terms,
            order,
            conditions,
            subject,
            individuals,
            cells,
            replicates,
            tested,
            seeks_individuals,
        })
    }

    pub fn name(&self, sample: usize) -> &'a str {
        &self.sheet.samples()[sample]
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::Fixture;

    #[test]
    fn a_plain_term_with_one_sample_in_each_condition_names_the_individuals() {
        for (donors, is_subject) in [("xyzxyz", true), ("xxyxyy", false)] {
            let study = Fixture::new(&[("group", "aaabbb"), ("donor", donors)], "~ donor + group");
            assert_eq!(study.layout().subject.is_some(), is_subject);
        }
    }

    #[test]
    fn cells_are_split_while_replicates_are_left() {
        let columns = [("group", "aaaabbbb"), ("sex", "ffmmffmm"), ("visit", "xyxyxyxy")];
        let study = Fixture::new(&columns, "~ sex + visit + group");
        assert_eq!(study.layout().cells.members, [[0, 1], [2, 3], [4, 5], [6, 7]]);
    }
}
