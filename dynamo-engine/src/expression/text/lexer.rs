//! Splits an expression into tokens. It cannot fail: an invalid character becomes a token that the
//! parser rejects.

use super::syntax::{Operator, Span};
use crate::expression::Comparator;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    /// An attribute or function name.
    Word,
    /// `#name`
    Name,
    /// `:value`
    Value,
    Digits,
    /// A keyword, a comparator, `+` or `-`.
    Operator(Operator),
    /// Any other character.
    Symbol(char),
    End,
}

const KEYWORDS: [Operator; 9] = {
    use Operator::*;
    [And, Or, Not, Between, In, Set, Remove, Add, Delete]
};

/// Whether `byte` may follow the first character of a word or a placeholder.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The first token at or after `from`.
pub fn next_token(text: &str, from: usize) -> (Token, Span) {
    let rest = text[from..].trim_ascii_start();
    let run_len =
        |predicate: fn(u8) -> bool| 1 + rest.bytes().skip(1).take_while(|&b| predicate(b)).count();
    let compare = |comparator| Token::Operator(Operator::Compare(comparator));
    let (token, length) = match *rest.as_bytes() {
        [b'#', second, ..] if is_word_byte(second) => (Token::Name, run_len(is_word_byte)),
        [b':', second, ..] if is_word_byte(second) => (Token::Value, run_len(is_word_byte)),
        // An index has no leading zeros.
        [b'0', ..] => (Token::Digits, 1),
        [b'1'..=b'9', ..] => (Token::Digits, run_len(|byte| byte.is_ascii_digit())),
        [first, ..] if first.is_ascii_alphabetic() => {
            let word = &rest[..run_len(is_word_byte)];
            let keyword = KEYWORDS.into_iter().find(|k| k.as_str().eq_ignore_ascii_case(word));
            (keyword.map_or(Token::Word, Token::Operator), word.len())
        }
        [b'<', b'>', ..] => (compare(Comparator::Ne), 2),
        [b'<', b'=', ..] => (compare(Comparator::Le), 2),
        [b'>', b'=', ..] => (compare(Comparator::Ge), 2),
        [b'<', ..] => (compare(Comparator::Lt), 1),
        [b'>', ..] => (compare(Comparator::Gt), 1),
        [b'=', ..] => (compare(Comparator::Eq), 1),
        [b'+', ..] => (Token::Operator(Operator::Plus), 1),
        [b'-', ..] => (Token::Operator(Operator::Minus), 1),
        _ => rest.chars().next().map_or((Token::End, 0), |c| (Token::Symbol(c), c.len_utf8())),
    };
    let start = text.len() - rest.len();
    (token, Span { start, end: start + length })
}
