//! Numbers to and from decimal text.

use dashu_int::UBig;

use super::float::Float;
use super::{MAX_BINARY_EXPONENT, Number, PARSED_PRECISION};

/// With this many digits, well under what 512 bits hold, a parsed number prints as it was written.
const ROUND_TRIP_DIGITS: usize = 100;

pub(super) fn parse(text: &str) -> Option<Number> {
    let negative = text.starts_with('-');
    let text = text.strip_prefix(['-', '+']).unwrap_or(text);
    if matches!(text, "Inf" | "inf") {
        return Some(Number::infinity(negative));
    }
    let (mantissa, exponent) = text.split_once(['e', 'E', 'p', 'P']).unwrap_or((text, "0"));
    let exponent = i64::from(exponent.parse::<i32>().ok()?);
    let (tens, twos) = if text.contains(['p', 'P']) { (0, exponent) } else { (exponent, 0) };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let written = [whole, fraction].concat();
    if written.is_empty() || !written.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let decimal = Decimal::new(&written, tens - fraction.len() as i64);
    // A digit is more than a bit, so this refuses only what is out of range, before the work is done.
    if decimal.point.abs() > MAX_BINARY_EXPONENT
        || decimal.digits.len() as i64 > MAX_BINARY_EXPONENT
    {
        return None;
    }
    let float = decimal.to_float(negative, twos)?;
    if twos == 0 && decimal.digits.len() <= ROUND_TRIP_DIGITS {
        float.text.get_or_init(|| sign(&float) + &decimal.fixed(decimal.places()));
    }
    Number::checked(float).ok()
}

fn sign(float: &Float) -> String {
    if float.negative { "-" } else { "" }.to_owned()
}

pub(super) fn format(float: &Float, format: char, precision: Option<usize>) -> String {
    let decimal = match precision {
        Some(_) => Decimal::exact(&float.mantissa, float.exponent),
        None => Decimal::shortest(float),
    };
    let marker = if format.is_ascii_uppercase() { 'E' } else { 'e' };
    let body = match (format.to_ascii_lowercase(), precision.map(|precision| precision as i64)) {
        ('f', None) => decimal.fixed(decimal.places()),
        ('f', Some(places)) => decimal.rounded(decimal.point + places).fixed(places),
        ('e', None) => decimal.scientific(decimal.len(), marker),
        ('e', Some(places)) => decimal.rounded(places + 1).scientific(places + 1, marker),
        (_, None) => decimal.compact(6, marker),
        (_, Some(digits)) => decimal.rounded(digits.max(1)).compact(digits.max(1), marker),
    };
    sign(float) + &body
}

/// `0.digits × 10^point`, with no zero at either end of the digits. Zero has no digits.
#[derive(Clone)]
struct Decimal {
    digits: String,
    point: i64,
}

impl Decimal {
    /// `integer × 10^exponent`.
    fn new(integer: &str, exponent: i64) -> Decimal {
        let integer = integer.trim_start_matches('0');
        let point = if integer.is_empty() { 0 } else { integer.len() as i64 + exponent };
        Decimal { digits: integer.trim_end_matches('0').to_owned(), point }
    }

    /// `mantissa × 2^exponent`.
    fn exact(mantissa: &UBig, exponent: i64) -> Decimal {
        let shift = exponent.unsigned_abs() as usize;
        let integer =
            if exponent >= 0 { mantissa << shift } else { mantissa * UBig::from(5u8).pow(shift) };
        Decimal::new(&integer.to_string(), exponent.min(0))
    }

    /// The fewest digits that stay within half a unit in the last place of the float.
    fn shortest(float: &Float) -> Decimal {
        let exact = Decimal::exact(&float.mantissa, float.exponent);
        if float.mantissa.is_zero() {
            return exact;
        }
        let spare = float.precision - float.bits();
        let halves = &float.mantissa << (spare as usize + 1);
        let half_unit = float.exponent - i64::from(spare) - 1;
        let low = Decimal::exact(&(&halves - 1u8), half_unit);
        let high = Decimal::exact(&(&halves + 1u8), half_unit);
        // A halfway point reads back as this float only if its last bit is even.
        let ends_count = spare > 0;
        for kept in 1..=exact.len() {
            let (below, digit, above) =
                (low.digit(kept - 1), exact.digit(kept - 1), high.digit(kept - 1));
            let can_drop = below != digit || ends_count && low.len() == kept;
            let can_raise =
                above != digit && (ends_count || above > digit + 1 || high.len() > kept);
            match (can_drop, can_raise) {
                (false, false) => {}
                (true, true) => return exact.rounded(kept),
                _ => return exact.cut(kept, can_raise),
            }
        }
        exact
    }

    fn to_float(&self, negative: bool, twos: i64) -> Option<Float> {
        let integer = if self.digits.is_empty() { UBig::ZERO } else { self.digits.parse().ok()? };
        let tens = self.point - self.len();
        let fives = UBig::from(5u8).pow(tens.unsigned_abs() as usize);
        Some(if tens >= 0 {
            Float::new(negative, integer * fives, tens + twos, PARSED_PRECISION)
        } else {
            Float::ratio(negative, &integer, &fives, tens + twos, PARSED_PRECISION)
        })
    }

    fn len(&self) -> i64 {
        self.digits.len() as i64
    }

    /// How many digits follow the decimal point.
    fn places(&self) -> i64 {
        (self.len() - self.point).max(0)
    }

    fn digit(&self, index: i64) -> u8 {
        usize::try_from(index)
            .ok()
            .and_then(|index| self.digits.as_bytes().get(index).copied())
            .unwrap_or(b'0')
    }

    /// At most `kept` digits, rounded half to even.
    fn rounded(&self, kept: i64) -> Decimal {
        if !(0..self.len()).contains(&kept) {
            return self.clone();
        }
        let halfway = self.digit(kept) == b'5' && self.len() == kept + 1;
        self.cut(
            kept,
            if halfway { self.digit(kept - 1) % 2 == 1 } else { self.digit(kept) >= b'5' },
        )
    }

    /// The first `kept` digits, with the last of them raised by one if asked.
    fn cut(&self, kept: i64, raise: bool) -> Decimal {
        let head = &self.digits[..kept as usize];
        if !raise {
            return Decimal::new(head, self.point - kept);
        }
        let mut digits = head.trim_end_matches('9').to_owned();
        match digits.pop() {
            Some(last) => {
                digits.push(char::from(last as u8 + 1));
                Decimal { digits, point: self.point }
            }
            None => Decimal::new("1", self.point),
        }
    }

    /// The digits from `start` to `end`, with a decimal point before the one at `point`.
    fn spell(&self, start: i64, point: i64, end: i64) -> String {
        let mut text = String::with_capacity((end - start) as usize + 1);
        for index in start..end {
            if index == point {
                text.push('.');
            }
            text.push(self.digit(index).into());
        }
        text
    }

    fn fixed(&self, places: i64) -> String {
        self.spell((self.point - 1).min(0), self.point, self.point + places)
    }

    fn scientific(&self, digits: i64, marker: char) -> String {
        let exponent = if self.digits.is_empty() { 0 } else { self.point - 1 };
        format!("{}{marker}{exponent:+03}", self.spell(0, 1, digits.max(1)))
    }

    /// Fixed notation, unless the number is tiny or has more than `limit` digits before the point.
    fn compact(&self, limit: i64, marker: char) -> String {
        if (-3..=limit).contains(&self.point) {
            self.fixed(self.places())
        } else {
            self.scientific(self.len(), marker)
        }
    }
}
