//! The terms of the Gene Ontology, and the genes that each gets from the terms below it.

use std::ops::Range;
use std::sync::LazyLock;

use super::NumberedSet;
use super::packed::{Unpacked, cells, numbers, table};

const ID_DIGITS: usize = 7;

/// The built-in release, with the relations "is a" and "part of".
pub(crate) struct Ontology {
    pub release: &'static str,
    /// In the order of their ids.
    terms: Vec<Term>,
    parents: Vec<u32>,
    /// Each id that was merged into a term or replaced by it, with that term's place, in rising order.
    old_ids: Vec<(u32, u32)>,
}

struct Term {
    id: u32,
    /// `P`, `F` or `C`, as in GO's own files.
    aspect: &'static str,
    name: &'static str,
    parents: Range<usize>,
}

impl Ontology {
    /// It is unpacked when it is first needed.
    pub fn get() -> &'static Self {
        static TEXT: LazyLock<Unpacked> = LazyLock::new(|| Unpacked::new(table!("go-terms")));
        static ONTOLOGY: LazyLock<Ontology> = LazyLock::new(|| {
            let (mut terms, mut parents, mut old_ids) = (Vec::new(), Vec::new(), Vec::new());
            let mut id = 0;
            for (place, [gap, aspect, name, own_parents, own_old_ids]) in
                (0..).zip(TEXT.rows().map(cells))
            {
                id += numbers(gap).sum::<u32>();
                let start = parents.len();
                parents.extend(numbers(own_parents));
                old_ids.extend(numbers(own_old_ids).map(|old| (old, place)));
                terms.push(Term { id, aspect, name, parents: start..parents.len() });
            }
            old_ids.sort_unstable();
            Ontology { release: TEXT.release(), terms, parents, old_ids }
        });
        &ONTOLOGY
    }

    /// The numbers of the GO ids anywhere in a text.
    pub fn ids_in(text: &str) -> impl Iterator<Item = u32> {
        text.split("GO:").skip(1).filter_map(|rest| {
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            rest[..digits].parse().ok().filter(|_| digits == ID_DIGITS)
        })
    }

    /// The id that has this number.
    pub fn id(number: u32) -> String {
        format!("GO:{number:0ID_DIGITS$}")
    }

    /// The place of the term that has this id today.
    pub fn current(&self, id: u32) -> Option<usize> {
        self.terms.binary_search_by_key(&id, |term| term.id).ok()
    }

    /// The same, or else of the term that took its place.
    pub fn find(&self, id: u32) -> Option<usize> {
        self.current(id).or_else(|| {
            let old = self.old_ids.binary_search_by_key(&id, |&(old, _)| old).ok()?;
            Some(self.old_ids[old].1 as usize)
        })
    }

    pub fn name(&self, term: usize) -> &'static str {
        self.terms[term].name
    }

    pub fn aspect(&self, term: usize) -> &'static str {
        self.terms[term].aspect
    }

    /// Each term with its own genes and those of all the terms below it, the narrowest first.
    ///
    /// `direct` pairs a term's place with a gene under `genes`. The three roots are left out.
    pub fn propagate(
        &self,
        direct: impl Iterator<Item = (usize, u32)>,
        genes: usize,
    ) -> Vec<NumberedSet> {
        let mut terms_of = vec![Vec::new(); genes];
        direct.for_each(|(term, gene)| terms_of[gene as usize].push(term as u32));
        let mut members = vec![Vec::new(); self.terms.len()];
        let mut last_gene = vec![u32::MAX; self.terms.len()];
        for (gene, mut pending) in (0..).zip(terms_of) {
            while let Some(term) = pending.pop() {
                let term = term as usize;
                if std::mem::replace(&mut last_gene[term], gene) != gene {
                    members[term].push(gene);
                    pending.extend_from_slice(&self.parents[self.terms[term].parents.clone()]);
                }
            }
        }
        let set = |(term, genes): (&Term, Vec<u32>)| {
            (!genes.is_empty() && !term.parents.is_empty()).then(|| NumberedSet {
                name: term.name.to_owned(),
                description: Self::id(term.id),
                genes,
            })
        };
        let mut sets = Vec::from_iter(self.terms.iter().zip(members).filter_map(set));
        sets.sort_by_key(|set| set.genes.len());
        sets
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gene_counts_once_for_each_ancestor_but_the_root() {
        let ontology = Ontology::get();
        // Translation, and cytoplasmic translation, which is one kind of it.
        let [parent, child] = [6412, 2181].map(|id| ontology.find(id).unwrap());
        let sets = ontology.propagate([(child, 0), (parent, 0), (parent, 1)].into_iter(), 2);
        let genes = |name| sets.iter().find(|set| set.name == name).map(|set| &set.genes[..]);
        assert_eq!(genes("cytoplasmic translation"), Some(&[0][..]));
        assert_eq!(genes("translation"), Some(&[0, 1][..]));
        assert_eq!(genes("metabolic process"), Some(&[0, 1][..]));
        assert_eq!(genes("biological_process"), None);
    }

    #[test]
    fn ids_are_found_in_any_dress() {
        let cell = "P:GO:0006412; ribosome [GO:0005840]|GO:0002181(InterPro),GO:12,GO:123456789";
        assert_eq!(Vec::from_iter(Ontology::ids_in(cell)), [6412, 5840, 2181]);
    }
}
