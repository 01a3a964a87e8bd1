//! The syntax tree of a PartiQL statement, with its parameters substituted.

use std::borrow::Cow;

use dynamo_protocol::{Item, Kind, Value};

use crate::expression::{BinaryOp, Comparator};

pub type Name<'s> = Cow<'s, str>;

#[derive(Debug)]
pub struct Statement<'s> {
    pub table: Name<'s>,
    pub index: Option<Name<'s>>,
    pub body: StatementBody<'s>,
    /// The `WHERE` clause.
    pub condition: Option<Term<'s>>,
    pub returning: Option<Returning>,
}

#[derive(Debug)]
pub enum StatementBody<'s> {
    /// `columns` is empty for `*`.
    Select {
        columns: Vec<ParsedPath<'s>>,
        order: Vec<Order<'s>>,
    },
    /// `EXISTS(SELECT ..)`
    Exists,
    Insert(Item),
    /// Each path is set to a term, or else removed.
    Update(Vec<(ParsedPath<'s>, Option<Term<'s>>)>),
    Delete,
}

#[derive(Debug)]
pub struct Order<'s> {
    pub path: ParsedPath<'s>,
    pub descending: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Returning {
    /// `ALL` rather than `MODIFIED`.
    pub all: bool,
    /// `NEW` rather than `OLD`.
    pub new: bool,
}

pub type ParsedPath<'s> = Vec<ParsedSegment<'s>>;

#[derive(Debug, PartialEq)]
pub enum ParsedSegment<'s> {
    Key(Name<'s>),
    Index(usize),
}

#[derive(Debug)]
pub enum Term<'s> {
    Path(ParsedPath<'s>),
    Value(Cow<'s, Value>),
    Apply(Operator<'s>, Vec<Self>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator<'s> {
    And,
    Or,
    Not,
    Compare(Comparator),
    Between,
    In,
    /// `IS` a type, or `IS MISSING`.
    Is(Option<Kind>),
    Arithmetic(BinaryOp),
    Call(&'s str),
}
