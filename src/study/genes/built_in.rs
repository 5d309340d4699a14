//! The built-in collections of gene sets.

use super::packed::{Unpacked, cells, numbers, table};
use super::{GeneRows, NumberedSet, Ontology, Species};
use crate::base::choice;

choice! {
    /// A built-in collection of gene sets.
    BuiltIn {
        /// Gene Ontology biological processes
        GoBp = "go-bp",
        /// Gene Ontology molecular functions
        GoMf = "go-mf",
        /// Gene Ontology cellular components
        GoCc = "go-cc",
        /// Reactome pathways
        Reactome = "reactome",
        /// WikiPathways
        WikiPathways = "wikipathways",
        /// MSigDB Hallmark gene sets
        Hallmark = "hallmark",
    }
}

/// A built-in collection, with its genes as rows of a table.
pub(crate) struct Unfolded {
    /// Such as `Reactome pathways for mouse, version 84`.
    pub release: String,
    pub ontology: Option<String>,
    pub sets: Vec<NumberedSet>,
    /// How many of its genes the table has, and how many it lacks.
    pub found: usize,
    pub absent: usize,
}

impl BuiltIn {
    pub(crate) fn unfold(self, genes: &GeneRows) -> Unfolded {
        macro_rules! of_species {
            ($name:literal) => {
                match genes.species {
                    Species::Human => table!("human-", $name),
                    Species::Mouse => table!("mouse-", $name),
                }
            };
        }
        let (bytes, aspect) = match self {
            Self::GoBp => (of_species!("go"), Some("P")),
            Self::GoMf => (of_species!("go"), Some("F")),
            Self::GoCc => (of_species!("go"), Some("C")),
            Self::Reactome => (of_species!("reactome"), None),
            Self::WikiPathways => (of_species!("wikipathways"), None),
            Self::Hallmark => (of_species!("hallmark"), None),
        };
        let table = Unpacked::new(bytes);
        let title = crate::base::Choice::meaning(self);
        let release = format!("{title} for {}, {}", genes.species, table.release());
        let mut is_used = vec![false; genes.species.gene_count()];
        let mut rows_of = |cell: &str| {
            let mut rows = Vec::new();
            for place in numbers(cell) {
                is_used[place as usize] = true;
                rows.extend_from_slice(genes.at(place));
            }
            rows
        };
        let sets = if let Some(aspect) = aspect {
            let ontology = Ontology::get();
            let terms =
                table.rows().enumerate().filter(|&(term, _)| ontology.aspect(term) == aspect);
            let direct = terms
                .flat_map(|(term, cell)| rows_of(cell).into_iter().map(move |row| (term, row)));
            ontology.propagate(direct, genes.height)
        } else {
            let set = |[name, id, members]: [&str; 3]| {
                NumberedSet::new(name.to_owned(), id.to_owned(), rows_of(members))
            };
            table.rows().map(cells).map(set).collect()
        };
        let used = || (0..).zip(&is_used).filter(|(_, is_used)| **is_used);
        let found = used().filter(|&(place, _)| !genes.at(place).is_empty()).count();
        let ontology = aspect.map(|_| Ontology::get().release.to_owned());
        Unfolded { release, ontology, sets, found, absent: used().count() - found }
    }
}
