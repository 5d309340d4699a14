//! What the sheet says of how samples are related.

use crate::Result;
use crate::base::group;
use crate::model::design::{Contrast, Specification, Terms};
use crate::study::{Factor, Sheet};

/// Cells with fewer samples than this on average have too few replicates to compare.
const LEAST_MEAN_CELL: usize = 3;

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

    /// Each sample with the next in its group.
    pub fn neighbours(&self) -> Vec<[usize; 2]> {
        self.members.iter().flat_map(|own| own.windows(2).map(|two| [two[0], two[1]])).collect()
    }
}

/// A column of the sheet that the design uses.
pub(super) struct Role {
    pub column: String,
    pub factor: Factor,
}

impl Role {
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
    /// Samples that agree in the condition, and in as many other categories as leave enough in each cell.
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
        let mut subject = units.name.map(|column| Role { column, factor });

        let role = |column: &String| {
            sheet.factor(column).map(|factor| Role { column: column.clone(), factor })
        };
        let is_other = |column: &&String| subject.as_ref().is_none_or(|own| own.column != **column);
        let mut factors: Vec<_> =
            roles.factors.iter().filter(is_other).map(role).collect::<Result<_>>()?;
        factors.sort_by_key(|own| (own.factor.levels.len(), own.column.clone()));
        let (conditions, mut others): (Vec<_>, Vec<_>) =
            factors.into_iter().partition(|own| is_tested(&&own.column));
        let split = |groups: &Groups, by: &Role| {
            Groups::new(&order, |sample| (groups.of[sample], by.factor.codes[sample]))
        };
        let mut cells = Groups::new(&order, |_| ());
        cells = conditions.first().map_or(cells.clone(), |first| split(&cells, first));
        let is_declared = subject.is_some();
        if !is_declared && conditions.len() == 1 {
            // A formula such as `~ donor + condition` names the individual as a plain term.
            subject = others.pop_if(|own| {
                own.factor.levels.len() >= 3 && split(&cells, own).members.len() == order.len()
            });
        }
        for factor in conditions.iter().chain(&others) {
            let finer = split(&cells, factor);
            if cells.members.len() == 1 || LEAST_MEAN_CELL * finer.members.len() <= order.len() {
                cells = finer;
            }
        }
        let replicates = match subject.is_some() && !is_declared {
            true => others.iter().fold(cells.clone(), |cells, other| split(&cells, other)),
            false => Groups::new(&order, |sample| units.cells[sample]),
        };
        Ok(Self {
            sheet,
            terms,
            order,
            conditions,
            subject,
            cells,
            replicates,
            tested,
            seeks_individuals,
        })
    }

    pub fn name(&self, sample: usize) -> &'a str {
        &self.sheet.samples()[sample]
    }

    /// Each declared individual's samples. Where none is declared, each sample is one.
    pub fn individuals(&self) -> Groups {
        Groups::new(&self.order, |sample| {
            self.subject.as_ref().map_or(sample, |subject| subject.factor.codes[sample])
        })
    }
}
