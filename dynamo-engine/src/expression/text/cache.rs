//! Caches parsed expressions, because programs send the same text with different values.
//!
//! Each thread has its own cache, so a hit takes no lock. A full cache is cleared, which bounds its
//! memory and costs one more parse of each expression that is still in use.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::parser;
use super::syntax::{Grammar, Node};
use crate::expression::error::Result;

/// The maximum total length of the expressions in one thread's cache.
const CAPACITY_BYTES: usize = 64 * 1024;

#[derive(Default)]
struct Cache {
    by_grammar: [HashMap<Box<str>, Rc<Node>>; 3],
    bytes: usize,
}

thread_local!(static CACHE: RefCell<Cache> = RefCell::default());

pub fn parse(grammar: Grammar, text: &str) -> Result<Rc<Node>> {
    // The cache may already be destroyed if another thread-local's destructor calls the engine.
    CACHE
        .try_with(|cache| cache.borrow_mut().parse(grammar, text))
        .unwrap_or_else(|_| parser::parse(grammar, text).map(Rc::new))
}

impl Cache {
    fn parse(&mut self, grammar: Grammar, text: &str) -> Result<Rc<Node>> {
        if let Some(node) = self.by_grammar[grammar as usize].get(text) {
            return Ok(Rc::clone(node));
        }
        let node = Rc::new(parser::parse(grammar, text)?);
        if self.bytes + text.len() > CAPACITY_BYTES {
            *self = Self::default();
        }
        self.bytes += text.len();
        self.by_grammar[grammar as usize].insert(text.into(), Rc::clone(&node));
        Ok(node)
    }
}

#[test]
fn repeats_are_shared_and_endless_new_text_stays_within_capacity() {
    let mut cache = Cache::default();
    let mut parse = |text: &str| cache.parse(Grammar::Projection, text).unwrap();
    assert!(Rc::ptr_eq(&parse("a, b"), &parse("a, b")));
    for n in 0..20_000 {
        parse(&format!("attribute{n}"));
    }
    let kept: usize = cache.by_grammar.iter().flat_map(HashMap::keys).map(|text| text.len()).sum();
    assert!(kept <= CAPACITY_BYTES);
}
