//! Parses the three grammars by recursive descent.
//!
//! ```text
//! condition  = negation {("AND" | "OR") negation}             AND binds tighter
//! negation   = "NOT" negation | operand [comparator operand
//!                                       | "BETWEEN" operand "AND" operand | "IN" operands]
//! update     = {"SET" path "=" sum,.. | "REMOVE" path,.. | ("ADD" | "DELETE") path value,..}
//! sum        = operand [("+" | "-") operand]
//! projection = path,..
//! operand    = value | path | word operands | "(" (condition | sum) ")"
//! operands   = "(" operand,.. ")"
//! path       = (word | name) {"." (word | name) | "[" digits "]"}
//! ```
//!
//! As in DynamoDB, a syntax error anywhere takes precedence over other errors, so those are
//! deferred until the end. Excessive nesting is rejected at once, before it can overflow the stack.

use dynamo_protocol::limits::{EXPRESSION_BYTES, OPERATORS};

use super::lexer::{self, Token};
use super::reserved::is_reserved;
use super::syntax::{Function, Grammar, Node, Operator, SegmentNode, Span};
use crate::expression::Comparator;
use crate::expression::error::{ExpressionError, Result};
use crate::expression::path::MAX_SEGMENTS;

pub fn parse(grammar: Grammar, text: &str) -> Result<Node> {
    if text.len() > EXPRESSION_BYTES {
        return Err(ExpressionError::too_long(text.len()));
    }
    if text.is_empty() {
        return Err(ExpressionError::empty_expression());
    }
    let mut parser = Parser::new(grammar, text);
    let node = match grammar {
        Grammar::Condition => {
            parser.parse_junction(Operator::Or).and_then(|n| parser.require_condition(n))?
        }
        Grammar::Projection => Node::Apply(Operator::List, parser.parse_list(Parser::parse_path)?),
        Grammar::Update => parser.parse_update()?,
    };
    parser.expect_token(Token::End)?;
    if parser.op_count > OPERATORS {
        parser.defer_error(ExpressionError::too_many_operators(parser.op_count));
    }
    parser.deferred.map_or(Ok(node), Err)
}

struct Parser<'t> {
    grammar: Grammar,
    text: &'t str,
    token: Token,
    span: Span,
    previous: Option<Span>,
    /// From the `(` to the `)` of the group that closed last.
    last_group: Span,
    depth: usize,
    op_count: usize,
    deferred: Option<ExpressionError>,
}

impl<'t> Parser<'t> {
    fn new(grammar: Grammar, text: &'t str) -> Self {
        let (token, span) = lexer::next_token(text, 0);
        let (previous, last_group, depth, op_count, deferred) = Default::default();
        Self { grammar, text, token, span, previous, last_group, depth, op_count, deferred }
    }

    /// Conditions joined by `AND`, or conjunctions joined by `OR`. A single part may be an operand,
    /// because `(` can open either a condition or an operand.
    fn parse_junction(&mut self, operator: Operator) -> Result<Node> {
        let mut parts = Vec::new();
        loop {
            let part = if operator == Operator::Or {
                self.parse_junction(Operator::And)
            } else {
                self.parse_negation()
            }?;
            let has_more = self.token == Token::Operator(operator);
            if !has_more && parts.is_empty() {
                return Ok(part);
            }
            parts.push(self.require_condition(part)?);
            if !has_more {
                return Ok(Node::Apply(operator, parts));
            }
            self.take_operator();
        }
    }

    fn parse_negation(&mut self) -> Result<Node> {
        if self.token != Token::Operator(Operator::Not) {
            return self.parse_term().and_then(|left| self.parse_comparison(left));
        }
        self.take_operator();
        let inner = self.parse_nested(Self::parse_negation)?;
        Ok(Node::Apply(Operator::Not, vec![self.require_condition(inner)?]))
    }

    fn parse_comparison(&mut self, left: Node) -> Result<Node> {
        let Token::Operator(operator @ (Operator::Compare(_) | Operator::Between | Operator::In)) =
            self.token
        else {
            return Ok(left);
        };
        let mut operands = vec![self.require_operand(left)?];
        self.take_operator();
        if operator == Operator::In {
            operands.extend(self.parse_operands()?);
        } else {
            operands.push(self.parse_operand()?);
        }
        if operator == Operator::Between {
            self.expect_token(Token::Operator(Operator::And))?;
            operands.push(self.parse_operand()?);
        }
        Ok(Node::Apply(operator, operands))
    }

    fn parse_update(&mut self) -> Result<Node> {
        use Operator::{Add, Delete, Remove, Set};
        let (mut actions, mut clauses) = (Vec::new(), Vec::new());
        while let Token::Operator(clause @ (Set | Remove | Add | Delete)) = self.token {
            if clauses.contains(&clause) {
                self.defer_error(ExpressionError::repeated_clause(clause.as_str()));
            }
            clauses.push(clause);
            self.next_token();
            actions.extend(self.parse_list(|parser| parser.parse_action(clause))?);
        }
        if actions.is_empty() {
            return Err(self.syntax_error());
        }
        Ok(Node::Apply(Operator::List, actions))
    }

    fn parse_action(&mut self, clause: Operator) -> Result<Node> {
        let mut operands = vec![self.parse_path()?];
        match clause {
            Operator::Set => {
                self.expect_token(Token::Operator(Operator::Compare(Comparator::Eq)))?;
                operands.push(self.parse_sum()?);
            }
            Operator::Remove => {}
            _ => operands.push(Node::Value(self.expect_token(Token::Value)?)),
        }
        Ok(Node::Apply(clause, operands))
    }

    fn parse_sum(&mut self) -> Result<Node> {
        let left = self.parse_term()?;
        let Token::Operator(sign @ (Operator::Plus | Operator::Minus)) = self.token else {
            return Ok(left);
        };
        let left = self.require_operand(left)?;
        self.take_operator();
        Ok(Node::Apply(sign, vec![left, self.parse_operand()?]))
    }

    fn parse_operand(&mut self) -> Result<Node> {
        self.parse_term().and_then(|term| self.require_operand(term))
    }

    fn parse_operands(&mut self) -> Result<Vec<Node>> {
        self.expect_token(Token::Symbol('('))?;
        let operands = self.parse_list(|parser| parser.parse_nested(Self::parse_operand))?;
        self.expect_token(Token::Symbol(')'))?;
        Ok(operands)
    }

    fn parse_term(&mut self) -> Result<Node> {
        match self.token {
            Token::Symbol('(') => self.parse_nested(Self::parse_group),
            Token::Value => Ok(Node::Value(self.next_token())),
            Token::Word if self.peek().0 == Token::Symbol('(') => self.parse_call(),
            _ => self.parse_path(),
        }
    }

    fn parse_group(&mut self) -> Result<Node> {
        let start = self.next_token().start;
        let inner_start = self.span.start;
        let inner = if self.grammar == Grammar::Update {
            self.parse_sum()
        } else {
            self.parse_junction(Operator::Or)
        }?;
        let inner_end = self.previous.unwrap_or_default().end;
        if (self.last_group.start, self.last_group.end) == (inner_start, inner_end) {
            self.defer_error(ExpressionError::redundant_parentheses());
        }
        self.last_group = Span { start, end: self.expect_token(Token::Symbol(')'))?.end };
        Ok(inner)
    }

    fn parse_call(&mut self) -> Result<Node> {
        let name = self.take_operator().slice_text(self.text);
        let operands = self.parse_operands()?;
        let function = Function::from_name(name);
        match function {
            None => self.defer_error(ExpressionError::unknown_function(name)),
            Some(function) if function.allowed_grammar() != self.grammar => {
                let in_update = self.grammar == Grammar::Update;
                self.defer_error(ExpressionError::function_not_allowed(name, in_update));
            }
            Some(function) if function.operand_count() != operands.len() => {
                self.defer_error(ExpressionError::operand_count(name, operands.len()));
            }
            Some(_) => {}
        }
        // After a deferred error the tree is discarded, so any function can replace an unknown one.
        Ok(Node::Apply(Operator::Call(function.unwrap_or(Function::Size)), operands))
    }

    fn parse_path(&mut self) -> Result<Node> {
        let mut segments = vec![self.parse_name()?];
        loop {
            if self.eat_token(Token::Symbol('.')) {
                segments.push(self.parse_name()?);
            } else if self.eat_token(Token::Symbol('[')) {
                segments.push(self.parse_index()?);
            } else {
                break;
            }
        }
        if segments.len() > MAX_SEGMENTS {
            self.defer_error(ExpressionError::path_too_deep(segments.len()));
        }
        Ok(Node::Path(segments))
    }

    fn parse_name(&mut self) -> Result<SegmentNode> {
        if self.token == Token::Name {
            return Ok(SegmentNode::Name(self.next_token()));
        }
        let word = self.expect_token(Token::Word)?;
        if is_reserved(word.slice_text(self.text)) {
            self.defer_error(ExpressionError::reserved_word(word.slice_text(self.text)));
        }
        Ok(SegmentNode::Word(word))
    }

    fn parse_index(&mut self) -> Result<SegmentNode> {
        let digits = self.expect_token(Token::Digits)?.slice_text(self.text);
        self.expect_token(Token::Symbol(']'))?;
        let index = digits.parse::<i32>().unwrap_or_else(|_| {
            self.defer_error(ExpressionError::index_out_of_range(digits));
            0
        });
        Ok(SegmentNode::Index(index.unsigned_abs()))
    }

    fn parse_list(&mut self, element: impl Fn(&mut Self) -> Result<Node>) -> Result<Vec<Node>> {
        let mut nodes = vec![element(self)?];
        while self.eat_token(Token::Symbol(',')) {
            nodes.push(element(self)?);
        }
        Ok(nodes)
    }

    /// Runs `rule` one level deeper. Each level of a valid expression has its own operator or is
    /// one pair of parentheses around one, so a greater depth means too many of either.
    fn parse_nested(&mut self, rule: fn(&mut Self) -> Result<Node>) -> Result<Node> {
        if self.op_count > OPERATORS && self.depth > OPERATORS {
            return Err(ExpressionError::too_many_operators(self.op_count));
        }
        if self.depth > self.op_count + OPERATORS + 1 {
            return Err(ExpressionError::redundant_parentheses());
        }
        self.depth += 1;
        let node = rule(self);
        self.depth -= 1;
        node
    }

    fn require_condition(&self, node: Node) -> Result<Node> {
        match node {
            Node::Apply(..) => Ok(node),
            Node::Path(_) | Node::Value(_) => Err(self.syntax_error()),
        }
    }

    fn require_operand(&self, node: Node) -> Result<Node> {
        match node {
            Node::Path(_) | Node::Value(_) | Node::Apply(Operator::Call(_), _) => Ok(node),
            Node::Apply(..) => Err(self.syntax_error()),
        }
    }

    fn peek(&self) -> (Token, Span) {
        lexer::next_token(self.text, self.span.end)
    }

    fn next_token(&mut self) -> Span {
        let consumed = self.span;
        (self.token, self.span) = self.peek();
        self.previous = Some(consumed);
        consumed
    }

    fn take_operator(&mut self) -> Span {
        self.op_count += 1;
        self.next_token()
    }

    fn eat_token(&mut self, token: Token) -> bool {
        self.token == token && {
            self.next_token();
            true
        }
    }

    fn expect_token(&mut self, token: Token) -> Result<Span> {
        if self.token == token { Ok(self.next_token()) } else { Err(self.syntax_error()) }
    }

    fn defer_error(&mut self, error: ExpressionError) {
        self.deferred.get_or_insert(error);
    }

    /// A syntax error at the current token, shown with its two neighbours.
    fn syntax_error(&self) -> ExpressionError {
        let token =
            if self.token == Token::End { "<EOF>" } else { self.span.slice_text(self.text) };
        let near = Span { start: self.previous.unwrap_or(self.span).start, end: self.peek().1.end };
        ExpressionError::syntax_error(token, near.slice_text(self.text).trim_ascii_end())
    }
}
