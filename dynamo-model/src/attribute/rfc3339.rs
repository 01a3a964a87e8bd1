//! The parts of a time in RFC 3339 form, such as `2020-06-21T19:18:05.250Z`.

const SECONDS_LENGTH: usize = "2020-06-21T19:18:05".len();
/// The length of a time with nine digits of fraction, without its zone.
pub(crate) const NANOSECONDS_LENGTH: usize = SECONDS_LENGTH + ".250000000".len();

pub(crate) struct TimeParts<'a> {
    /// The date and the time, to the whole second.
    pub(crate) seconds: &'a str,
    /// The digits after the decimal point.
    pub(crate) fraction: &'a str,
    /// The zone, and any text after it.
    pub(crate) rest: &'a str,
}

/// The parts of the time that `text` starts with.
pub(crate) fn split_time(text: &str) -> Option<TimeParts<'_>> {
    let is_digit = |c: char| c.is_ascii_digit();
    let (seconds, rest) = text.split_at_checked(SECONDS_LENGTH)?;
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), |digits| {
        digits.split_at(digits.find(|c| !is_digit(c)).unwrap_or(digits.len()))
    });
    let is_time = seconds.chars().filter(|c| !is_digit(*c)).eq("--T::".chars());
    is_time.then_some(TimeParts { seconds, fraction, rest })
}

/// The length of the time that `text` starts with, which ends in a zone if `has_zone`.
pub(crate) fn get_time_length(text: &str, has_zone: bool) -> Option<usize> {
    let mut rest = split_time(text)?.rest;
    if has_zone {
        rest = rest
            .strip_prefix('Z')
            .or_else(|| rest.strip_prefix(['+', '-'])?.get("00:00".len()..))?;
    }
    Some(text.len() - rest.len())
}
