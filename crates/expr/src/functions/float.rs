//! Logarithms and powers that round as the peers' do on x86-64.
//!
//! The system's library differs from theirs in the last bit, which shows in the printed digits
//! and can tip `ceil(log(n, 2))`. So the same well-known methods are spelt out here.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// `x` as a fraction from a half up to one, and a power of two.
fn split(x: f64) -> (f64, i32) {
    if x.is_subnormal() {
        let (fraction, exponent) = split(x * 2f64.powi(64));
        return (fraction, exponent - 64);
    }
    let (bits, field) = (x.to_bits(), 0x7ff << 52);
    (f64::from_bits(bits & !field | 1022 << 52), ((bits & field) >> 52) as i32 - 1022)
}

/// In two steps, since the power alone may be out of range when the result is not.
fn scale(x: f64, exponent: i32) -> f64 {
    let exponent = exponent.clamp(-2000, 2000);
    x * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// The method of fdlibm: a minimax polynomial in `f / (2 + f)`, where `1 + f` is near one.
pub(super) fn ln(x: f64) -> f64 {
    const LN2_HIGH: f64 = 0.6931471803691238;
    const LN2_LOW: f64 = 1.9082149292705877e-10;
    const ODD: [f64; 4] =
        [0.6666666666666735, 0.2857142874366239, 0.1818357216161805, 0.14798198605116586];
    const EVEN: [f64; 3] = [0.3999999999940942, 0.22222198432149784, 0.15313837699209373];
    if !(x > 0.0 && x.is_finite()) {
        return x.ln();
    }
    let (f, k) = match split(x) {
        (fraction, k) if fraction < FRAC_1_SQRT_2 => (fraction * 2.0 - 1.0, f64::from(k - 1)),
        (fraction, k) => (fraction - 1.0, f64::from(k)),
    };
    let s = f / (2.0 + f);
    let (s2, half_square) = (s * s, 0.5 * f * f);
    let s4 = s2 * s2;
    let series = |terms: &[f64]| terms.iter().rev().fold(0.0, |sum, term| term + s4 * sum);
    let rest = s2 * series(&ODD) + s4 * series(&EVEN);
    k * LN2_HIGH - ((half_square - (s * (half_square + rest) + k * LN2_LOW)) - f)
}

/// Shibata's method: a Taylor series for a sixteenth of the reduced argument, squared four times.
fn exp(x: f64) -> f64 {
    const LN2_HIGH: f64 = 0.693147180559663;
    const LN2_LOW: f64 = 2.8235290563031577e-13;
    const FACTORIALS: [f64; 8] = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let k = (x * LOG2_E).round_ties_even();
    let r = k.mul_add(-LN2_LOW, k.mul_add(-LN2_HIGH, x)) / 16.0;
    let less_one = r * FACTORIALS.iter().fold(0f64, |sum, f| sum.mul_add(r, 1.0 / f));
    let less_one = (0..3).fold(less_one, |y, _| y * (y + 2.0));
    scale(less_one.mul_add(less_one + 2.0, 1.0), k as i32)
}

/// Repeated squaring for the whole part of the power, and `exp` for what is left.
pub(super) fn pow(x: f64, y: f64) -> f64 {
    let ordinary = x != 0.0 && x.is_finite() && y.abs() < 2f64.powi(63);
    if !ordinary || (x < 0.0 && y.fract() != 0.0) {
        return x.powf(y);
    }
    if y.abs() == 0.5 {
        return if y > 0.0 { x.sqrt() } else { 1.0 / x.sqrt() };
    }
    let whole = y.abs().trunc() + f64::from(y.abs().fract() > 0.5);
    let part = y.abs() - whole;
    let (mut product, mut exponent) = (if part == 0.0 { 1.0 } else { exp(part * ln(x)) }, 0);
    let (mut square, mut square_exponent) = split(x);
    let mut bits = whole as u64;
    while bits != 0 {
        if square_exponent.abs() > 4096 {
            return x.powf(y);
        }
        if bits & 1 == 1 {
            product *= square;
            exponent += square_exponent;
        }
        let (fraction, shift) = split(square * square);
        (square, square_exponent) = (fraction, square_exponent * 2 + shift);
        bits >>= 1;
    }
    if y < 0.0 { scale(1.0 / product, -exponent) } else { scale(product, exponent) }
}
