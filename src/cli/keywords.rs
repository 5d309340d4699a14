//! Spells the flags in a message as Python's keywords.

use clap::{Arg, CommandFactory};

use super::Cli;
use crate::base::option::COVARIATES;

/// Words that can end a clause after a flag, and name no column.
const ADVERBS: [&str; 3] = ["too", "instead", "alone"];

/// The text with `--sum-by donor` as `sum_by='donor'`, and `--vst` as `vst=True`.
pub fn in_keywords(text: &str) -> String {
    let Some((start, flagged)) = text.split_once("--") else { return text.to_owned() };
    let command = Cli::command();
    let all = command.get_subcommands().chain([&command]);
    let flags: Vec<_> = all.flat_map(|command| command.get_arguments()).collect();
    let mut spelt = start.to_owned();
    for piece in flagged.split("--") {
        let (name, rest) = word(piece);
        let flag = flags.iter().find(|flag| flag.get_long() == Some(name));
        let Some(flag) = flag.filter(|_| spelt.is_empty() || spelt.ends_with([' ', '('])) else {
            spelt += &format!("--{piece}");
            continue;
        };
        let keyword =
            if name == "covariate" { COVARIATES.keyword() } else { name.replace('-', "_") };
        spelt += &format!("{keyword}={}", with_value(flag, rest, text));
    }
    spelt
}

/// The first word, without a closing period, and what follows it.
fn word(text: &str) -> (&str, &str) {
    let end = text.find(|sign: char| !sign.is_alphanumeric() && !"-_.".contains(sign));
    text.split_at(text[..end.unwrap_or(text.len())].trim_end_matches('.').len())
}

/// What follows a flag in a `text`, with any value of that flag joined to it.
fn with_value(flag: &Arg, rest: &str, text: &str) -> String {
    let next = rest.strip_prefix(' ').unwrap_or_default();
    let value = word(next).0;
    let is_choice = flag.get_possible_values().iter().any(|known| known.get_name() == value);
    if !flag.get_action().takes_values() {
        format!("True{rest}")
    } else if let Some(value) = is_choice.then_some(value).or_else(|| column(flag, next, text)) {
        format!("'{value}'{}", &next[value.len()..])
    } else if next.starts_with('\'') || value.parse::<f64>().is_ok() {
        next.into()
    } else {
        rest.into()
    }
}

/// The column or layer that `next` starts with: a name that the text quotes, or a word that ends its clause.
fn column<'a>(flag: &Arg, next: &'a str, text: &str) -> Option<&'a str> {
    flag.get_value_names().filter(|names| names[0] == "COLUMN" || names[0] == "NAME")?;
    let line = next.lines().next()?;
    let mut starts = line.rmatch_indices([' ', ',', '.', ';']).map(|(end, _)| &line[..end]);
    let (last, after) = word(line);
    let ends_clause = after.is_empty() || after == " and " || after.starts_with([',', '.', ';']);
    let quoted = starts.find(|name| !name.is_empty() && text.contains(&format!("'{name}'")));
    quoted.or((ends_clause && !last.is_empty() && !ADVERBS.contains(&last)).then_some(last))
}

#[cfg(test)]
mod tests {
    #[test]
    fn flags_become_keywords_with_their_values() {
        for (flags, keywords) in [
            (
                "give --assume-counts or --sum-by donor.",
                "give assume_counts=True or sum_by='donor'.",
            ),
            ("'cell status': --pair cell status helps", "'cell status': pair='cell status' helps"),
            ("--covariate reads and --pair cows.", "covariates='reads' and pair='cows'."),
            ("--pair names them; give --pair too.", "pair= names them; give pair= too."),
            ("--pair and --covariate must differ", "pair= and covariates= must differ"),
            ("use --method bayes (--fdr 0.1).", "use method='bayes' (fdr=0.1)."),
            (
                "--layer 'x' is not in a--pair, or --other",
                "layer='x' is not in a--pair, or --other",
            ),
        ] {
            assert_eq!(super::in_keywords(flags), keywords);
        }
    }
}
