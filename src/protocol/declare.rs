//! The macro behind the tables in `reads.rs` and `writes.rs`, which declare each data request once.
//!
//! ```text
//! Variant { field: Type, … } => the engine's method, as Message: its policy;
//! ```
//!
//! That form is for a request whose SBE message has the same fields. A row under `[reshaped]` has other fields,
//! or several messages, and lists each as `Message { fields } = [the variant's contents]`. The contents are used
//! as an expression when decoding and as a pattern when encoding. A policy may use the variant's fields.

/// Defines the enum and its `policy`, and two macros: `$run!(request, handler)` calls the handler's method
/// for a request, and `$messages!(callback)` passes the callback each message with its request.
macro_rules! declare_requests {
    (
        $(#[$doc:meta])*
        enum $kind:ident, run by $run:ident, sent as $messages:ident;
        $($same:ident { $($field:ident: $type:ty),* } => $method:ident, as $message:ident: $policy:expr;)*
        [reshaped]
        $(
            $other:ident $({ $($other_field:ident: $other_type:ty),* })? $(($inner:ident: $inner_type:ty))?
                => $other_method:ident, $(as $other_message:ident $wire:tt = [$($contents:tt)*])+: $other_policy:expr;
        )*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[expect(missing_docs, reason = "the schema is the reference")]
        pub enum $kind<'a> {
            $($same { $($field: $type),* },)*
            $($other $({ $($other_field: $other_type),* })? $(($inner_type))?,)*
        }

        impl<'a> $kind<'a> {
            /// How a server treats it.
            #[doc(hidden)]
            #[inline(always)]
            #[allow(unused_variables, reason = "a policy uses few of the fields")]
            pub fn policy(&self) -> Policy<'a> {
                match *self {
                    $(Self::$same { $($field),* } => $policy,)*
                    $(Self::$other $({ $($other_field),* })? $(($inner))? => $other_policy,)*
                }
            }
        }

        #[cfg(feature = "server")]
        macro_rules! $run {
            ($request:expr, $handler:expr) => {
                match $request {
                    $($kind::$same { $($field),* } => $handler.$method($($field),*),)*
                    $($kind::$other $({ $($other_field),* })? $(($inner))? => {
                        $handler.$other_method($($($other_field),*)? $($inner)?)
                    })*
                }
            };
        }

        macro_rules! $messages {
            ($callback:ident) => {
                $callback! {
                    $kind:
                    $($message { $($field),* } = [$same { $($field),* }])*
                    $($($other_message $wire = [$other $($contents)*])+)*
                }
            };
        }

        #[cfg(feature = "server")]
        pub(crate) use $run;
        pub(crate) use $messages;
    };
}

/// A [`ScoreRange`](super::ScoreRange) from its four fields in a message.
macro_rules! scores {
    ($min:ident, $max:ident, $min_exclusive:ident, $max_exclusive:ident) => {
        ScoreRange { min: $min, max: $max, min_exclusive: $min_exclusive, max_exclusive: $max_exclusive }
    };
}

/// A [`LexRange`](super::LexRange) from its four fields in a message.
macro_rules! lex {
    ($min:ident, $max:ident, $min_kind:ident, $max_kind:ident) => {
        LexRange {
            min: LexBound { kind: $min_kind, member: $min },
            max: LexBound { kind: $max_kind, member: $max },
        }
    };
}

/// A selection by score, from the fields that every message with one has.
macro_rules! by_score {
    ($min:ident, $max:ident, $min_exclusive:ident, $max_exclusive:ident, $order:ident, $skip:ident, $take:ident) => {
        Selection::Score {
            range: scores!($min, $max, $min_exclusive, $max_exclusive),
            order: $order,
            limit: Limit { skip: $skip, take: $take },
        }
    };
}

/// A selection by member, from the fields that every message with one has.
macro_rules! by_lex {
    ($min:ident, $max:ident, $min_kind:ident, $max_kind:ident, $order:ident, $skip:ident, $take:ident) => {
        Selection::Lex {
            range: lex!($min, $max, $min_kind, $max_kind),
            order: $order,
            limit: Limit { skip: $skip, take: $take },
        }
    };
}

pub(crate) use {by_lex, by_score, declare_requests, lex, scores};
