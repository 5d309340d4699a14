//! Matches the sheet's names to those that files and programs spell otherwise.

use std::collections::{HashMap, HashSet};
use std::iter::repeat;

use crate::io::find::names::{alignment_names, is_path, sample_names, stem, without_extension};
use crate::study::headings::{counted, unit, words};
use crate::study::label;

/// For each wanted name, the offered one that stands for it. Every match is one to one.
pub fn match_names(wanted: &[String], offered: &[String]) -> Vec<Option<usize>> {
    let (found, taken) = (vec![None; wanted.len()], vec![false; offered.len()]);
    let mut matches = Matches { found, taken };
    matches.by_key(wanted, offered, &|_, _| true);
    if !matches.found.contains(&None) {
        return matches.found;
    }
    let (short_wanted, short_offered) = (shorten(wanted), shorten(offered));
    let files = spelt(offered, |path| path.rsplit(['/', '\\']).next().unwrap_or(path).to_owned());
    let stems = spelt(&files, |file| stem(file).to_owned());
    let bare =
        spelt(&files, |file| if is_path(file) { without_extension(file) } else { file }.to_owned());
    let aligned = alignment_names(offered).unwrap_or_default();
    for (left, right) in [
        (wanted, offered),
        (wanted, &files),
        (wanted, &bare),
        (wanted, &short_offered),
        (&short_wanted, &short_offered),
        (wanted, &stems),
        (wanted, &aligned),
    ] {
        let (left_labels, right_labels) = (spelt(left, label), spelt(right, label));
        matches.by_key(&left_labels, &right_labels, &|_, _| true);
        matches.by_key(&spelt(&left_labels, loose), &spelt(&right_labels, loose), &|a, b| {
            same_signs(&left[a], &right[b])
        });
    }
    // Where some names are whole, a name inside a longer one is more likely another sample.
    if matches.found.iter().all(Option::is_none) {
        for names in [&short_offered, offered] {
            let split =
                |(name, whole): (&String, &String)| words(if is_path(whole) { name } else { "" });
            let paths = Vec::from_iter(names.iter().zip(offered).map(split));
            matches.by_words(wanted, &paths, &|a, b| same_signs_within(&wanted[a], &offered[b]));
        }
    }
    if matches.found.iter().all(Option::is_none) {
        matches.by_affix(wanted, offered);
    }
    matches.found
}

fn spelt(names: &[String], spell: fn(&str) -> String) -> Vec<String> {
    names.iter().map(|name| spell(name)).collect()
}

/// The names, of which those that are paths are cut down to what tells them apart.
fn shorten(names: &[String]) -> Vec<String> {
    let paths: Vec<_> = names.iter().filter(|name| is_path(name)).cloned().collect();
    let mut short = sample_names(&paths).into_iter();
    let shorten =
        |name: &String| is_path(name).then(|| short.next()).flatten().unwrap_or(name.clone());
    names.iter().map(shorten).collect()
}

/// A name without what R, pandas and spreadsheets change: signs, case, a leading X, leading zeros and `.0`.
fn loose(name: &str) -> String {
    let lacks_letter = |rest: &&str| rest.starts_with(|first: char| !first.is_alphabetic());
    let name = name.strip_prefix('X').filter(lacks_letter).unwrap_or(name);
    let whole = name.strip_suffix(".0").unwrap_or(name);
    let is_number = whole.bytes().all(|byte| byte.is_ascii_digit());
    let name = if is_number { whole.trim_start_matches('0') } else { name };
    let plain = name.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '.' });
    plain.flat_map(char::to_lowercase).chain(['.']).collect()
}

/// A dot or an underscore may stand for any sign, but `CD4+` is not `CD4-`.
fn same_signs(left: &str, right: &str) -> bool {
    let yields = |letter: char| letter.is_alphanumeric() || "._ ".contains(letter);
    left.chars().rev().zip(right.chars().rev()).all(|(a, b)| a == b || yields(a) || yields(b))
}

fn same_signs_within(name: &str, path: &str) -> bool {
    name.contains('+') == path.contains('+')
}

/// Whether the wanted name and the offered one at these places may match.
type Allowed<'a> = &'a dyn Fn(usize, usize) -> bool;

struct Matches {
    found: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl Matches {
    fn by_key(&mut self, wanted: &[String], offered: &[String], allowed: Allowed) {
        self.settle(wanted, offered.iter().cloned().zip(0..).collect(), allowed);
    }

    /// Matches names that all have the same words around them, as `c1` has in `c1_Read_Count`.
    /// Those words must speak of counts, or be in every column, and no others may fit as well.
    fn by_affix(&mut self, wanted: &[String], offered: &[String]) {
        let [inner, outer] =
            [wanted, offered].map(|names| spelt(names, |name| format!(".{}", loose(name))));
        let present: HashSet<_> = outer.iter().collect();
        let around = |name| outer.iter().filter_map(move |key| key.split_once(name));
        let affixes: HashSet<_> =
            inner.iter().take(3).map(String::as_str).flat_map(around).collect();
        let mut fitting = affixes.into_iter().filter_map(|(before, after)| {
            let words = format!("{before}.{after}");
            let in_all = || outer.iter().all(|key| key.starts_with(before) && key.ends_with(after));
            (unit(&words).is_none() && (counted(&words).is_some() || in_all())).then_some(())?;
            let dressed = Vec::from_iter(inner.iter().map(|name| format!("{before}{name}{after}")));
            (2 * dressed.iter().filter(|key| present.contains(key)).count() > dressed.len())
                .then_some(dressed)
        });
        if let (Some(dressed), None) = (fitting.next(), fitting.next()) {
            self.by_key(&dressed, &outer, &|a, b| same_signs_within(&wanted[a], &offered[b]));
        }
    }

    /// Matches names whose words stand in a row in a path.
    fn by_words(&mut self, wanted: &[String], paths: &[Vec<String>], allowed: Allowed) {
        let lengths: HashSet<_> = wanted.iter().map(|name| words(name).len().max(1)).collect();
        let runs = paths.iter().zip(0..).flat_map(|(path, place)| {
            let runs = lengths.iter().flat_map(|&length| path.windows(length));
            runs.map(|run| run.join(" ")).zip(repeat(place))
        });
        self.settle(&spelt(wanted, |name| words(name).join(" ")), runs.collect(), allowed);
    }

    /// Pairs each open name with the only free place that has its key, if no other could take it.
    fn settle(&mut self, wanted: &[String], offered: HashSet<(String, usize)>, allowed: Allowed) {
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        for (key, place) in offered.into_iter().filter(|&(_, place)| !self.taken[place]) {
            places.entry(key).or_default().push(place);
        }
        let free = |index: usize| {
            let places = places.get(&wanted[index]).into_iter().flatten().copied();
            (index, Vec::from_iter(places.filter(|&place| allowed(index, place))))
        };
        let open =
            Vec::from_iter((0..wanted.len()).filter(|&at| self.found[at].is_none()).map(free));
        let mut claims = vec![0; self.taken.len()];
        open.iter().flat_map(|(_, places)| places).for_each(|&place| claims[place] += 1);
        for (index, places) in open {
            if let [place] = places[..]
                && claims[place] == 1
            {
                (self.found[index], self.taken[place]) = (Some(place), true);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_match_only_one_to_one() {
        for (wanted, offered, found) in [
            (["1a", "KO-1"], ["KO.1", "X1a"], [Some(1), Some(0)]),
            (["a", "b"], ["x/b.sorted.bam", "x/a.sorted.bam"], [Some(1), Some(0)]),
            (["c1", "c2"], ["c1_Read_Count", "c2_Read_Count"], [Some(0), Some(1)]),
            (["a_SF", "b_SF"], ["x/b_SF.txt", "x/a_SF.txt"], [Some(1), Some(0)]),
            (["1.0", "2.0"], ["2", "1"], [Some(1), Some(0)]),
            (["CD4+", "x"], ["CD4-", "x"], [None, Some(1)]),
            (["KO-1", "x"], ["KO.1", "KO_1"], [None, None]),
        ] {
            let [wanted, offered] = [wanted, offered].map(|names| names.map(String::from));
            assert_eq!(super::match_names(&wanted, &offered), found);
        }
    }
}
