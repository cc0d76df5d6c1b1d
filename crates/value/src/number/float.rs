//! Finite binary floats. Each operation is done exactly on integers, then rounded once, half to even.

use std::cmp::Ordering;
use std::sync::OnceLock;

use dashu_int::ops::{BitTest, DivRem};
use dashu_int::{IBig, Sign, UBig};

use super::decimal;

/// `±mantissa × 2^exponent`. The mantissa is odd, or zero along with the exponent.
pub(super) struct Float {
    pub negative: bool,
    pub mantissa: UBig,
    pub exponent: i64,
    pub precision: u32,
    pub text: OnceLock<String>,
}

pub(super) fn signed(negative: bool, magnitude: UBig) -> IBig {
    IBig::from_parts(if negative { Sign::Negative } else { Sign::Positive }, magnitude)
}

/// `value / 2^shift`, rounded half to even. The shift is not zero.
fn shift_rounding(value: &UBig, shift: usize) -> UBig {
    let kept = value >> shift;
    let past_half = value.trailing_zeros().is_some_and(|zeros| zeros < shift - 1);
    if value.bit(shift - 1) && (past_half || kept.bit(0)) { kept + 1u8 } else { kept }
}

impl Float {
    pub fn new(negative: bool, mut mantissa: UBig, mut exponent: i64, precision: u32) -> Float {
        let excess = mantissa.bit_len().saturating_sub(precision as usize);
        if excess > 0 {
            mantissa = shift_rounding(&mantissa, excess);
            exponent += excess as i64;
        }
        match mantissa.trailing_zeros() {
            Some(zeros) => {
                mantissa >>= zeros;
                exponent += zeros as i64;
            }
            None => exponent = 0,
        }
        Float { negative, mantissa, exponent, precision, text: OnceLock::new() }
    }

    /// `±numerator / denominator × 2^exponent`.
    pub fn ratio(
        negative: bool,
        numerator: &UBig,
        denominator: &UBig,
        exponent: i64,
        precision: u32,
    ) -> Float {
        // Two bits past the precision, and one that says whether anything is left, decide the rounding.
        let shift =
            (precision as usize + 2 + denominator.bit_len()).saturating_sub(numerator.bit_len());
        let (quotient, remainder) = (numerator << shift).div_rem(denominator);
        let mantissa = (quotient << 1) + u8::from(!remainder.is_zero());
        Float::new(negative, mantissa, exponent - shift as i64 - 1, precision)
    }

    pub fn from_f64(value: f64) -> Float {
        let fraction = value.to_bits() & ((1 << 52) - 1);
        let (mantissa, exponent) = match (value.to_bits() >> 52) & 0x7ff {
            0 => (fraction, -1074),
            biased => (fraction | (1 << 52), biased as i64 - 1075),
        };
        Float::new(value.is_sign_negative(), mantissa.into(), exponent, f64::MANTISSA_DIGITS)
    }

    pub fn to_f64(&self) -> f64 {
        // The lowest bit that a float of this magnitude has; subnormal ones end at 2^-1074.
        let lowest = (self.magnitude() - 53).max(-1074).max(self.exponent);
        let mantissa = match (lowest - self.exponent) as usize {
            0 => self.mantissa.to_f64(),
            shift => shift_rounding(&self.mantissa, shift).to_f64(),
        };
        // In two steps, so that neither power of two underflows.
        let half = (lowest / 2) as i32;
        let magnitude = mantissa.value() * 2f64.powi(half) * 2f64.powi(lowest as i32 - half);
        if self.negative { -magnitude } else { magnitude }
    }

    pub fn to_i64(&self) -> Option<i64> {
        if !self.is_integer() || self.magnitude() > 64 {
            return None;
        }
        signed(self.negative, self.whole_part()).try_into().ok()
    }

    pub fn text(&self) -> &str {
        self.text.get_or_init(|| decimal::format(self, 'f', None))
    }

    pub fn bits(&self) -> u32 {
        self.mantissa.bit_len() as u32
    }

    /// The exponent of the first power of two above the absolute value.
    pub fn magnitude(&self) -> i64 {
        i64::from(self.bits()) + self.exponent
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    pub fn whole_part(&self) -> UBig {
        let shift = self.exponent.unsigned_abs() as usize;
        if self.is_integer() { &self.mantissa << shift } else { &self.mantissa >> shift }
    }

    /// Rounds toward zero, but never to negative zero.
    pub fn trunc(&self) -> Float {
        let whole = self.whole_part();
        Float::new(self.negative && !whole.is_zero(), whole, 0, self.precision)
    }

    pub fn with_precision(&self, precision: u32) -> Float {
        Float::new(self.negative, self.mantissa.clone(), self.exponent, precision)
    }

    pub fn neg(&self) -> Float {
        Float::new(!self.negative, self.mantissa.clone(), self.exponent, self.precision)
    }

    /// Both numbers as multiples of one power of two, and its exponent.
    fn aligned(&self, other: &Float) -> (IBig, IBig, i64) {
        let exponent = self.exponent.min(other.exponent);
        let scale = |float: &Float| {
            signed(float.negative, &float.mantissa << (float.exponent - exponent) as usize)
        };
        (scale(self), scale(other), exponent)
    }

    pub fn compare(&self, other: &Float) -> Ordering {
        let (a, b, _) = self.aligned(other);
        a.cmp(&b)
    }

    pub fn add(&self, other: &Float, precision: u32) -> Float {
        let (a, b, exponent) = self.aligned(other);
        let (sign, sum) = (a + b).into_parts();
        Float::new(
            sign == Sign::Negative || self.negative && other.negative,
            sum,
            exponent,
            precision,
        )
    }

    pub fn mul(&self, other: &Float, precision: u32) -> Float {
        Float::new(
            self.negative != other.negative,
            &self.mantissa * &other.mantissa,
            self.exponent + other.exponent,
            precision,
        )
    }

    /// The divisor is not zero.
    pub fn div(&self, other: &Float, precision: u32) -> Float {
        Float::ratio(
            self.negative != other.negative,
            &self.mantissa,
            &other.mantissa,
            self.exponent - other.exponent,
            precision,
        )
    }
}
