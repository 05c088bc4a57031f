//! The macro behind the methods of [`Commands`](super::Commands).

/// Writes each method from its signature and its request, in which `?` refuses the call. An argument that
/// has no type takes any bytes, and the request sees it as a slice.
macro_rules! commands {
    ($lists:ident: $(
        $(#[$doc:meta])*
        fn $name:ident $(<$lifetime:lifetime>)? ($($argument:ident $(: $type:ty)?),*) -> $answer:ty
            = $kind:ident :: $variant:ident $({ $($fields:tt)* })? $(($inner:expr))?;
    )*) => {$(
        $(#[$doc])*
        #[inline]
        fn $name $(<$lifetime>)? (&mut self, $($argument: type_or_bytes!($($type)?)),*) -> Self::Output<'_, $answer> {
            let $lists = Lists::default();
            $(let $argument = value_or_bytes!($argument $($type)?);)*
            let build = |$lists| {
                let _: &Lists = $lists;
                Ok(Request::$kind($kind::$variant $({ $($fields)* })? $(($inner))?))
            };
            self.request(build(&$lists))
        }
    )*};
}

macro_rules! type_or_bytes {
    () => { impl AsRef<[u8]> };
    ($type:ty) => { $type };
}

macro_rules! value_or_bytes {
    ($argument:ident) => {
        $argument.as_ref()
    };
    ($argument:ident $type:ty) => {
        $argument
    };
}

pub(super) use {commands, type_or_bytes, value_or_bytes};
