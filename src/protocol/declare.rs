//! The macro behind the tables in `reads.rs` and `writes.rs`, which declare each data request once.
//!
//! ```text
//! Variant { field: Type, … } => the engine's method, as Message: its policy;
//! ```
//!
//! That is for a request whose message in the schema has the same fields. The rows under `reshaped` list
//! their messages instead, each as `Message { fields } = the variant's contents`, which serves as an
//! expression to decode and as a pattern to encode. A policy may use the variant's fields.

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

/// A range of scores from the four fields that it travels as.
macro_rules! scores {
    ($min:ident, $max:ident, $min_exclusive:ident, $max_exclusive:ident) => {
        ScoreRange { min: $min, max: $max, min_exclusive: $min_exclusive, max_exclusive: $max_exclusive }
    };
}

/// The same for a range of members.
macro_rules! lex {
    ($min:ident, $max:ident, $min_kind:ident, $max_kind:ident) => {
        LexRange {
            min: LexBound { kind: $min_kind, member: $min },
            max: LexBound { kind: $max_kind, member: $max },
        }
    };
}

pub(crate) use {declare_requests, lex, scores};
