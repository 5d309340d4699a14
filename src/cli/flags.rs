//! Ties flags to the core's options, so that the compiler notices when the two drift apart.

/// Declares the flags for one struct of options, and their conversion to it.
macro_rules! flags {
    ($flags:ident => $options:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty),* $(,)? }) => {
        #[derive(Clone, Default, clap::Args)]
        pub struct $flags { $($(#[$attribute])* pub $field: $kind),* }

        impl From<$flags> for $options {
            fn from(flags: $flags) -> Self {
                Self { $($field: flags.$field.into()),* }
            }
        }

        };
}

/// Lets flags take these [`Choice`](crate::base::Choice)s.
macro_rules! choices {
    ($($choice:ty),*) => {$(
        impl clap::ValueEnum for $choice {
            fn value_variants<'a>() -> &'a [Self] {
                <Self as $crate::base::Choice>::ALL
            }

            fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
                use $crate::base::Choice;
                Some(clap::builder::PossibleValue::new(self.word()).help(self.meaning()))
            }
        }
    )*};
}

pub(super) use {choices, flags};
