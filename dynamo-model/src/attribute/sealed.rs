//! Keeps applications from implementing the traits that exist only for their compiler messages.

/// A supertrait that no type implements and no other crate can name. A method with such a bound
/// cannot be called, so its empty body never runs.
pub trait Never {}
