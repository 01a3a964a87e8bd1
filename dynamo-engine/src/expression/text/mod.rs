//! Converts an expression's text to its tree in two phases: parsing and binding.
//!
//! Parsing depends on the text alone, so its result is cached. Binding puts one request's names and
//! values in place of the placeholders, and checks their types.

mod bind;
mod cache;
mod lexer;
mod parser;
mod placeholders;
mod reserved;
mod syntax;

pub(super) use placeholders::Placeholders;

use self::syntax::Grammar;
use super::error::Result;
use super::{Condition, Projection, Update};

impl<'r> Placeholders<'r> {
    pub fn bind_condition(&mut self, text: &'r str) -> Result<Condition<'r>> {
        bind::Binder::new(text, self).bind_condition(&*cache::parse(Grammar::Condition, text)?)
    }

    pub fn bind_projection(&mut self, text: &'r str) -> Result<Projection<'r>> {
        bind::Binder::new(text, self).bind_projection(&*cache::parse(Grammar::Projection, text)?)
    }

    pub fn bind_update(&mut self, text: &'r str) -> Result<Update<'r>> {
        bind::Binder::new(text, self).bind_update(&*cache::parse(Grammar::Update, text)?)
    }
}
