//! Amounts such as `500m`, `1.5Gi` and `1e3`, which the server rewrites in a form of its own.

/// An amount in billionths, the finest step that Kubernetes keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(i128);

impl Quantity {
    /// `None` for text that is no quantity, or has more digits than any real amount.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = unsigned.find(|it: char| it != '.' && !it.is_ascii_digit());
        let (number, suffix) = unsigned.split_at(end.unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let (twos, tens) = scale(suffix)?;
        let digits = digits.checked_mul(1 << twos)?;
        let tens = i64::from(tens) + 9 - i64::try_from(fraction.len()).ok()?;
        let power = u32::try_from(tens.unsigned_abs()).ok().and_then(|it| 10u128.checked_pow(it));
        let size = if tens < 0 {
            digits.div_ceil(power.unwrap_or(u128::MAX))
        } else {
            digits.checked_mul(power?)?
        };
        let size = i128::try_from(size).ok()?;
        Some(Self(if text.starts_with('-') { -size } else { size }))
    }

    /// Whether two texts are one amount.
    pub fn same(left: &str, right: &str) -> bool {
        left == right || Self::parse(left).is_some_and(|left| Some(left) == Self::parse(right))
    }
}

/// The powers of two and of ten that a suffix stands for.
fn scale(suffix: &str) -> Option<(usize, i32)> {
    if let Some(rank) = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().position(|it| *it == suffix) {
        return Some((10 * (rank + 1), 0));
    }
    let mut decimal = (-3..).zip(["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]);
    match decimal.find(|(_, name)| *name == suffix) {
        Some((rank, _)) => Some((0, 3 * rank)),
        None => Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

#[cfg(test)]
mod tests {
    use super::Quantity;

    #[test]
    fn amounts_compare_by_value() {
        let same = [
            ("0.5", "500m"),
            (".5", "+0.50"),
            ("1.5Gi", "1536Mi"),
            ("1e3", "1k"),
            ("1E", "1e18"),
            ("1e-60", "1n"),
            ("-0", "0Ki"),
        ];
        for (left, right) in same {
            assert!(Quantity::same(left, right), "{left} and {right}");
        }
        for (left, right) in [("1k", "1Ki"), ("1m", "1M"), ("-1", "1"), ("", "0"), ("x", "y")] {
            assert!(!Quantity::same(left, right), "{left} and {right}");
        }
        assert!(Quantity::parse("1G") < Quantity::parse("1Gi"));
    }

    #[test]
    fn other_text_is_no_amount() {
        for text in ["", ".", "1K", "1 Gi", "Gi", "1.2.3", "--1", "1e", "1e99", "1e-2147483649"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}
