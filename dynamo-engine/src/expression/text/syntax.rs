//! The syntax tree of an expression. It refers to spans of the text, and holds no values.

use crate::expression::Comparator;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grammar {
    /// Conditions, filters and key conditions.
    Condition,
    Projection,
    Update,
}

/// A range of bytes in an expression's text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn slice_text(self, text: &str) -> &str {
        &text[self.start..self.end]
    }
}

#[derive(Debug)]
pub enum Node {
    Path(Vec<SegmentNode>),
    /// `:value`
    Value(Span),
    Apply(Operator, Vec<Node>),
}

impl Node {
    /// The operator and its operands. A path or a value gives a `List` with itself as the only
    /// operand.
    pub fn as_application(&self) -> (Operator, &[Node]) {
        match self {
            Self::Apply(operator, operands) => (*operator, operands),
            _ => (Operator::List, std::slice::from_ref(self)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum SegmentNode {
    /// An attribute name that is written without a placeholder.
    Word(Span),
    /// `#name`
    Name(Span),
    Index(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    And,
    Or,
    Not,
    Compare(Comparator),
    Between,
    In,
    Plus,
    Minus,
    Set,
    Remove,
    Add,
    Delete,
    Call(Function),
    /// The paths of a projection, or the actions of an update.
    List,
}

impl Operator {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::And => "AND",
            Self::Or => "OR",
            Self::Not => "NOT",
            Self::Compare(comparator) => comparator.as_str(),
            Self::Between => "BETWEEN",
            Self::In => "IN",
            Self::Plus => "+",
            Self::Minus => "-",
            Self::Set => "SET",
            Self::Remove => "REMOVE",
            Self::Add => "ADD",
            Self::Delete => "DELETE",
            Self::Call(function) => function.as_str(),
            Self::List => ",",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    AttributeExists,
    AttributeNotExists,
    AttributeType,
    BeginsWith,
    Contains,
    Size,
    IfNotExists,
    ListAppend,
}

impl Function {
    /// The function with exactly this name: unlike keywords, function names are case-sensitive.
    pub fn from_name(name: &str) -> Option<Self> {
        use Function::*;
        let conditions = [AttributeExists, AttributeNotExists, AttributeType, BeginsWith, Contains];
        conditions.into_iter().chain([Size, IfNotExists, ListAppend]).find(|f| f.as_str() == name)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::AttributeExists => "attribute_exists",
            Self::AttributeNotExists => "attribute_not_exists",
            Self::AttributeType => "attribute_type",
            Self::BeginsWith => "begins_with",
            Self::Contains => "contains",
            Self::Size => "size",
            Self::IfNotExists => "if_not_exists",
            Self::ListAppend => "list_append",
        }
    }

    pub fn operand_count(self) -> usize {
        match self {
            Self::AttributeExists | Self::AttributeNotExists | Self::Size => 1,
            _ => 2,
        }
    }

    /// The grammar that may call the function.
    pub fn allowed_grammar(self) -> Grammar {
        match self {
            Self::IfNotExists | Self::ListAppend => Grammar::Update,
            _ => Grammar::Condition,
        }
    }
}
