//! The human and mouse genes that are built in. `data/README.md` gives the files' layout and sources.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::OnceLock;

use foldhash::fast::RandomState;

use crate::base::choice;

choice! {
    /// A species whose genes are built in.
    #[derive(Hash)]
    Species {
        /// Homo sapiens
        Human = "human",
        /// Mus musculus
        Mouse = "mouse",
    }
}

/// A human or mouse gene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gene {
    /// Its species.
    pub species: Species,
    /// Its place in that species' files.
    pub(crate) place: u32,
}

impl Gene {
    /// Its symbol, which is empty if it has none.
    pub fn symbol(self) -> &'static str {
        let atlas = self.species.atlas();
        let line = &atlas.symbols[atlas.line_starts()[self.place as usize] as usize..];
        &line[..memchr::memchr2(b' ', b'\n', line.as_bytes()).unwrap_or(0)]
    }

    /// The first gene that has its symbol. That one stands for all the records of a gene in the built-in sets.
    pub(super) fn namesake(self) -> Self {
        self.species.by_symbol(self.symbol()).unwrap_or(self)
    }

    /// Its Ensembl id, or else its symbol, or else its Entrez id.
    pub fn id(self) -> String {
        let atlas = self.species.atlas();
        match (atlas.numbers(self.place), self.symbol()) {
            ([0, entrez], "") => entrez.to_string(),
            ([0, _], symbol) => symbol.to_owned(),
            ([ensembl, _], _) => format!("{}{ensembl:011}", self.species.ensembl_prefix()),
        }
    }
}

impl Species {
    pub(super) const BOTH: [Self; 2] = [Self::Human, Self::Mouse];

    pub(super) fn gene_count(self) -> usize {
        self.atlas().genes()
    }

    pub(super) fn ensembl_prefix(self) -> &'static str {
        match self {
            Self::Human => "ENSG",
            Self::Mouse => "ENSMUSG",
        }
    }

    /// The gene whose Ensembl id ends in this number.
    pub(super) fn by_ensembl(self, number: u32) -> Option<Gene> {
        let atlas = self.atlas();
        let places = atlas.by_ensembl.get_or_init(|| {
            let count = atlas.numbered(0).map(|(number, _)| number as usize + 1).max();
            let mut places = vec![u32::MAX; count.unwrap_or(0)];
            atlas.numbered(0).rev().for_each(|(number, place)| places[number as usize] = place);
            places
        });
        let &place = places.get(number as usize)?;
        (place < u32::MAX).then_some(Gene { species: self, place })
    }

    pub(super) fn by_entrez(self, number: u32) -> Option<Gene> {
        let atlas = self.atlas();
        let places = atlas.by_entrez.get_or_init(|| first_places(atlas.genes(), atlas.numbered(1)));
        places.get(&number).map(|&place| Gene { species: self, place })
    }

    /// The gene that has this symbol, or was the only one to have it.
    pub(super) fn by_symbol(self, symbol: &str) -> Option<Gene> {
        let atlas = self.atlas();
        let places = atlas.by_symbol.get_or_init(|| {
            let ends = memchr::memchr2_iter(b' ', b'\n', atlas.symbols.as_bytes());
            let (mut start, mut place) = (0, 0);
            let symbols = ends.map(|end| {
                let entry = (&atlas.symbols[start..end], place);
                start = end + 1;
                place += u32::from(atlas.symbols.as_bytes()[end] == b'\n');
                entry
            });
            first_places(atlas.genes(), symbols.filter(|(symbol, _)| !symbol.is_empty()))
        });
        places.get(symbol).map(|&place| Gene { species: self, place })
    }

    fn atlas(self) -> &'static Atlas {
        static HUMAN: Atlas = Atlas::new(
            include_str!("../../../data/human-symbols.txt"),
            include_bytes!("../../../data/human-ids.bin"),
        );
        static MOUSE: Atlas = Atlas::new(
            include_str!("../../../data/mouse-symbols.txt"),
            include_bytes!("../../../data/mouse-ids.bin"),
        );
        match self {
            Self::Human => &HUMAN,
            Self::Mouse => &MOUSE,
        }
    }
}

type Places<K> = HashMap<K, u32, RandomState>;

/// One species' files, used in place. Each index is made when it is first needed.
struct Atlas {
    symbols: &'static str,
    /// For each gene, the number in its Ensembl id and then its Entrez id. Zero stands for none.
    numbers: &'static [[u8; 4]],
    line_starts: OnceLock<Vec<u32>>,
    /// Ensembl's numbers are few and close together, and tables list them in order, so they index a list.
    by_ensembl: OnceLock<Vec<u32>>,
    by_entrez: OnceLock<Places<u32>>,
    by_symbol: OnceLock<Places<&'static str>>,
}

impl Atlas {
    const fn new(symbols: &'static str, numbers: &'static [u8]) -> Self {
        Self {
            symbols,
            numbers: numbers.as_chunks().0,
            line_starts: OnceLock::new(),
            by_ensembl: OnceLock::new(),
            by_entrez: OnceLock::new(),
            by_symbol: OnceLock::new(),
        }
    }

    fn genes(&self) -> usize {
        self.numbers.len() / 2
    }

    fn numbers(&self, place: u32) -> [u32; 2] {
        [0, 1].map(|field| u32::from_le_bytes(self.numbers[2 * place as usize + field]))
    }

    /// Each gene that has a number in this field, as that number and its place.
    fn numbered(&self, field: usize) -> impl DoubleEndedIterator<Item = (u32, u32)> {
        let numbers =
            (0..self.genes() as u32).map(move |place| (self.numbers(place)[field], place));
        numbers.filter(|&(number, _)| number > 0)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', self.symbols.as_bytes());
            [0].into_iter().chain(ends.map(|end| end as u32 + 1)).collect()
        })
    }
}

fn first_places<K: Eq + Hash>(room: usize, entries: impl Iterator<Item = (K, u32)>) -> Places<K> {
    let mut places = Places::with_capacity_and_hasher(room, RandomState::default());
    for (key, place) in entries {
        places.entry(key).or_insert(place);
    }
    places
}
