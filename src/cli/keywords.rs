//! Spells the flags in a message as Python's keywords.

use clap::{Arg, CommandFactory};

use super::Cli;

/// Words that follow the flag of a column in a sentence, and name no column. So do verbs in `s`.
const PROSE: &str = "and or nor to that with if too the on only may must are in for as would can \
                     give choose ask name instead alone";

/// The text with `--sum-by donor` as `sum_by='donor'`, and `--vst` as `vst=True`.
pub fn in_keywords(text: &str) -> String {
    let command = Cli::command();
    let all = command.get_subcommands().chain([&command]);
    let flags: Vec<_> = all.flat_map(|command| command.get_arguments()).collect();
    let mut pieces = text.split("--");
    let mut spelt = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = word(piece);
        let flag = flags.iter().find(|flag| flag.get_long() == Some(name));
        let Some(flag) = flag.filter(|_| spelt.is_empty() || spelt.ends_with([' ', '('])) else {
            spelt += &format!("--{piece}");
            continue;
        };
        let keyword =
            if name == "covariate" { "covariates".into() } else { name.replace('-', "_") };
        spelt += &format!("{keyword}={}", with_value(flag, rest));
    }
    spelt
}

/// The first word, without a closing period, and what follows it.
fn word(text: &str) -> (&str, &str) {
    let end = text.find(|sign: char| !sign.is_alphanumeric() && !"-_.".contains(sign));
    text.split_at(text[..end.unwrap_or(text.len())].trim_end_matches('.').len())
}

/// What follows a flag, with any value of that flag joined to it.
fn with_value(flag: &Arg, rest: &str) -> String {
    let next = rest.strip_prefix(' ').unwrap_or_default();
    let (value, after) = word(next);
    let takes_name = flag
        .get_value_names()
        .is_some_and(|names| ["COLUMN", "NAME"].contains(&&*names[0].to_string()));
    let is_prose = value.ends_with('s') || PROSE.split(' ').any(|word| word == value);
    if !flag.get_action().takes_values() {
        format!("True{rest}")
    } else if next.starts_with('\'') || value.parse::<f64>().is_ok() {
        next.into()
    } else if flag.get_possible_values().iter().any(|known| known.get_name() == value)
        || takes_name && !is_prose && !value.is_empty()
    {
        format!("'{value}'{after}")
    } else {
        rest.into()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn flags_become_keywords_with_their_values() {
        for (flags, keywords) in [
            (
                "give --sum-by donor or --assume-counts.",
                "give sum_by='donor' or assume_counts=True.",
            ),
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
