//! Numbers: binary floats that carry their precision, with a fast path for small integers.

mod decimal;
mod float;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, Sign, UBig};

use float::Float;

/// Magnitudes stay between 2 to the plus and minus this power (about 1e±19728), since numbers print in full.
pub const MAX_BINARY_EXPONENT: i64 = 1 << 16;

const PARSED_PRECISION: u32 = 512;
const INTEGER_PRECISION: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArithmeticError {
    #[error("the result is undefined, as for zero divided by zero or infinity minus infinity")]
    Undefined,
    #[error(
        "the result is out of range: numbers must be between about 1e-19728 and 1e19728 in magnitude"
    )]
    OutOfRange,
}

/// A number and its precision: 512 bits when parsed, 64 from an integer and 53 from a float.
///
/// As in the language, fractions are equal when they print alike, while `<` and `cmp` look at every bit.
/// So 0.1 at two precisions is `==`, and yet one is the smaller.
#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    /// An integer with no more bits than its precision. Never negative zero.
    Small {
        value: i64,
        precision: u32,
    },
    Finite(Arc<Float>),
    Infinite {
        negative: bool,
    },
}

type Outcome = Result<Number, ArithmeticError>;

#[allow(clippy::should_implement_trait)] // These can fail, which the operator traits would hide.
impl Number {
    pub const ZERO: Number = Number(Repr::Small { value: 0, precision: f64::MANTISSA_DIGITS });

    pub const fn infinity(negative: bool) -> Number {
        Number(Repr::Infinite { negative })
    }

    /// Reads a decimal number or `Inf`. Gives nothing for other text, or a magnitude out of range.
    pub fn parse(text: &str) -> Option<Number> {
        match text.parse::<i64>() {
            Ok(value) if value != 0 || !text.starts_with('-') => {
                Number::small(value, PARSED_PRECISION)
            }
            _ => decimal::parse(text),
        }
    }

    /// Gives nothing for NaN.
    pub fn from_f64(value: f64) -> Option<Number> {
        match value {
            _ if value.is_nan() => None,
            _ if value.is_infinite() => Some(Number::infinity(value < 0.0)),
            _ => Some(Number::pack(Float::from_f64(value))),
        }
    }

    /// The integer exactly, with as much precision as it needs. Gives nothing when it is out of range.
    pub fn from_big_integer(value: IBig) -> Option<Number> {
        let (sign, magnitude) = value.into_parts();
        let precision = u32::try_from(magnitude.bit_len()).ok()?.max(INTEGER_PRECISION);
        Number::checked(Float::new(sign == Sign::Negative, magnitude, 0, precision)).ok()
    }

    fn small(value: i64, precision: u32) -> Option<Number> {
        let bits = u64::BITS - value.unsigned_abs().leading_zeros();
        (bits <= precision).then_some(Number(Repr::Small { value, precision }))
    }

    fn pack(float: Float) -> Number {
        let small = float.to_i64().filter(|value| *value != 0 || !float.negative);
        small
            .and_then(|value| Number::small(value, float.precision))
            .unwrap_or_else(|| Number(Repr::Finite(Arc::new(float))))
    }

    fn checked(float: Float) -> Outcome {
        if float.magnitude().abs() > MAX_BINARY_EXPONENT {
            Err(ArithmeticError::OutOfRange)
        } else {
            Ok(Number::pack(float))
        }
    }

    fn finite(&self) -> Option<Arc<Float>> {
        match &self.0 {
            Repr::Small { value, precision } => {
                Some(Arc::new(Float::new(*value < 0, value.unsigned_abs().into(), 0, *precision)))
            }
            Repr::Finite(float) => Some(float.clone()),
            Repr::Infinite { .. } => None,
        }
    }

    /// The result of integer arithmetic, where that is all it takes.
    fn quick(&self, other: &Number, operation: impl Fn(i64, i64) -> Option<i64>) -> Option<Number> {
        match (&self.0, &other.0) {
            (Repr::Small { value: a, precision: p }, Repr::Small { value: b, precision: q }) => {
                Number::small(operation(*a, *b)?, *p.max(q))
            }
            _ => None,
        }
    }

    pub fn add(&self, other: &Number) -> Outcome {
        if let Some(sum) = self.quick(other, i64::checked_add) {
            return Ok(sum);
        }
        match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => Number::checked(a.add(&b, a.precision.max(b.precision))),
            (None, None) if self != other => Err(ArithmeticError::Undefined),
            (None, _) => Ok(self.clone()),
            (_, None) => Ok(other.clone()),
        }
    }

    pub fn sub(&self, other: &Number) -> Outcome {
        self.quick(other, i64::checked_sub).map_or_else(|| self.add(&other.neg()), Ok)
    }

    /// Unlike the other operations, this raises the precision as far as 512 bits to stay exact.
    pub fn mul(&self, other: &Number) -> Outcome {
        let negative = self.is_sign_negative() != other.is_sign_negative();
        if let Some(product) =
            self.quick(other, |a, b| a.checked_mul(b).filter(|product| *product != 0 || !negative))
        {
            return Ok(product);
        }
        match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => {
                let mut product = a.mul(&b, PARSED_PRECISION);
                product.precision = a.precision.max(b.precision).max(product.bits());
                Number::checked(product)
            }
            _ if self.is_zero() || other.is_zero() => Err(ArithmeticError::Undefined),
            _ => Ok(Number::infinity(negative)),
        }
    }

    /// Dividing anything but zero by zero gives infinity.
    pub fn div(&self, other: &Number) -> Outcome {
        if let Some(quotient) =
            self.quick(other, |a, b| (a != 0 && a.checked_rem(b)? == 0).then(|| a / b))
        {
            return Ok(quotient);
        }
        let negative = self.is_sign_negative() != other.is_sign_negative();
        match (self.finite(), other.finite()) {
            (None, None) => Err(ArithmeticError::Undefined),
            _ if self.is_zero() && other.is_zero() => Err(ArithmeticError::Undefined),
            (Some(a), Some(b)) if !other.is_zero() => {
                Number::checked(a.div(&b, a.precision.max(b.precision)))
            }
            (Some(a), None) => Ok(Number::pack(Float::new(negative, UBig::ZERO, 0, a.precision))),
            _ => Ok(Number::infinity(negative)),
        }
    }

    /// The remainder, with the sign and precision of `self`. As in the language, `x % 0` is `x`.
    pub fn rem(&self, other: &Number) -> Outcome {
        if let (&Repr::Small { value: a, precision }, &Repr::Small { value: b, .. }) =
            (&self.0, &other.0)
            && precision >= INTEGER_PRECISION
            && let Some(value) = a.checked_rem(b)
        {
            return Ok(Number(Repr::Small { value, precision }));
        }
        let (Some(a), Some(b)) = (self.finite(), other.finite()) else {
            return Err(ArithmeticError::Undefined);
        };
        if other.is_zero() {
            return Ok(self.clone());
        }
        let quotient = a.div(&b, a.precision.max(b.precision)).trunc();
        let whole = quotient.with_precision(a.precision).mul(&b, a.precision);
        Number::checked(a.add(&whole.neg(), a.precision))
    }

    pub fn neg(&self) -> Number {
        match (&self.0, self.quick(self, |a, _| a.checked_neg().filter(|negated| *negated != 0))) {
            (_, Some(negated)) => negated,
            (Repr::Infinite { negative }, _) => Number::infinity(!negative),
            _ => self.map_finite(Float::neg),
        }
    }

    pub fn abs(&self) -> Number {
        if self.is_sign_negative() { self.neg() } else { self.clone() }
    }

    pub fn trunc(&self) -> Number {
        self.round_with(|_| false)
    }

    pub fn floor(&self) -> Number {
        self.round_with(|float| float.negative)
    }

    pub fn ceil(&self) -> Number {
        self.round_with(|float| !float.negative)
    }

    fn round_with(&self, away_from_zero: impl Fn(&Float) -> bool) -> Number {
        match &self.0 {
            Repr::Finite(float) if !float.is_integer() && away_from_zero(float) => Number::pack(
                Float::new(float.negative, float.whole_part() + 1u8, 0, float.precision),
            ),
            Repr::Finite(float) => Number::pack(float.trunc()),
            _ => self.clone(),
        }
    }

    fn map_finite(&self, operation: impl Fn(&Float) -> Float) -> Number {
        self.finite().map_or_else(|| self.clone(), |float| Number::pack(operation(&float)))
    }

    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Small { .. } => true,
            Repr::Finite(float) => float.is_integer(),
            Repr::Infinite { .. } => false,
        }
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self.0, Repr::Infinite { .. })
    }

    pub fn is_zero(&self) -> bool {
        self.to_i64() == Some(0)
    }

    /// True for negative zero too.
    pub fn is_sign_negative(&self) -> bool {
        match &self.0 {
            Repr::Small { value, .. } => *value < 0,
            Repr::Finite(float) => float.negative,
            Repr::Infinite { negative } => *negative,
        }
    }

    /// The number, if it is an integer that fits.
    pub fn to_i64(&self) -> Option<i64> {
        match &self.0 {
            Repr::Small { value, .. } => Some(*value),
            Repr::Finite(float) => float.to_i64(),
            Repr::Infinite { .. } => None,
        }
    }

    /// The number, if it is an integer that fits.
    pub fn to_usize(&self) -> Option<usize> {
        self.to_i64()?.try_into().ok()
    }

    /// The number, if it is an integer.
    pub fn to_big_integer(&self) -> Option<IBig> {
        let float = self.finite().filter(|float| float.is_integer())?;
        Some(float::signed(float.negative, float.whole_part()))
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Small { value, .. } => *value as f64,
            Repr::Finite(float) => float.to_f64(),
            Repr::Infinite { negative: true } => f64::NEG_INFINITY,
            Repr::Infinite { negative: false } => f64::INFINITY,
        }
    }

    /// The number in the form of Go's `big.Float.Text`: `format` is one of `e`, `E`, `f`, `g` and `G`,
    /// and no `precision` means the fewest digits that identify the number.
    pub fn to_text(&self, format: char, precision: Option<usize>) -> String {
        self.finite()
            .map_or_else(|| self.to_string(), |float| decimal::format(&float, format, precision))
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Number {
        Number(Repr::Small { value, precision: INTEGER_PRECISION })
    }
}

impl From<i32> for Number {
    fn from(value: i32) -> Number {
        i64::from(value).into()
    }
}

impl From<u64> for Number {
    fn from(value: u64) -> Number {
        i64::try_from(value).map_or_else(
            |_| Number::pack(Float::new(false, value.into(), 0, INTEGER_PRECISION)),
            Number::from,
        )
    }
}

impl From<usize> for Number {
    fn from(value: usize) -> Number {
        (value as u64).into()
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Number) -> bool {
        match (&self.0, &other.0) {
            (Repr::Finite(a), Repr::Finite(b)) if !a.is_integer() && !b.is_integer() => {
                a.text() == b.text()
            }
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match (&self.0, self.to_i64()) {
            (Repr::Finite(float), None) if float.is_integer() => {
                (&float.mantissa, float.exponent).hash(state)
            }
            (Repr::Finite(float), None) => float.text().hash(state),
            (_, small) => small.hash(state),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        if let (Some(a), Some(b)) = (self.to_i64(), other.to_i64()) {
            return a.cmp(&b);
        }
        let side = |number: &Number| {
            i8::from(number.is_infinite()) * if number.is_sign_negative() { -1 } else { 1 }
        };
        match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => side(self).cmp(&side(other)),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    fn le(&self, other: &Number) -> bool {
        self.cmp(other).is_le() || self == other
    }

    fn ge(&self, other: &Number) -> bool {
        other.le(self)
    }
}

/// The shortest decimal that identifies the number at its precision, with no exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small { value, .. } => fmt::Display::fmt(value, f),
            Repr::Finite(float) => f.write_str(float.text()),
            Repr::Infinite { negative } => f.write_str(if *negative { "-Inf" } else { "+Inf" }),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
