//! Writes a block of RFC 1951 in whichever of its three forms is the smallest.

use super::Token;
use super::huffman::Code;

const END_OF_BLOCK: usize = 256;
const LENGTH_CODE_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

pub(super) struct BitWriter {
    bytes: Vec<u8>,
    pending: usize,
    pending_bits: usize,
}

impl BitWriter {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, pending: 0, pending_bits: 0 }
    }

    pub(super) fn write(&mut self, value: usize, bits: usize) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += bits;
        while self.pending_bits >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_bits -= 8;
        }
    }

    /// The last block is a stored one, so no bits are pending.
    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

/// A symbol of some alphabet, and the plain bits that follow it.
#[derive(Clone, Copy)]
struct Symbol {
    code: usize,
    extra: usize,
    extra_bits: usize,
}

impl Symbol {
    fn plain(code: usize) -> Self {
        Self { code, extra: 0, extra_bits: 0 }
    }

    /// Lengths and distances both use ranges that double in size every `1 << step_bits` codes.
    fn ranged(first_code: usize, value: usize, step_bits: usize) -> Self {
        let extra_bits = ((value | 1).ilog2() as usize).saturating_sub(step_bits);
        let code = first_code + (extra_bits << step_bits) + (value >> extra_bits);
        Self { code, extra: value & ((1 << extra_bits) - 1), extra_bits }
    }

    fn write(self, out: &mut BitWriter, code: &Code) {
        code.write(out, self.code);
        out.write(self.extra, self.extra_bits);
    }
}

/// A literal or a length, and the distance that goes with a length.
fn symbols(token: Token) -> (Symbol, Option<Symbol>) {
    match token {
        Token::Literal(byte) => (Symbol::plain(byte.into()), None),
        Token::Copy { length, distance } => {
            let length = match usize::from(length) {
                258 => Symbol::plain(285),
                length => Symbol::ranged(257, length - 3, 2),
            };
            (length, Some(Symbol::ranged(0, usize::from(distance) - 1, 1)))
        }
    }
}

/// How often each code is used, up to the last that is, and the extra bits in all.
fn tally(symbols: impl Iterator<Item = Symbol>) -> (Vec<usize>, usize) {
    let (mut counts, mut extra_bits) = (Vec::new(), 0);
    for symbol in symbols {
        counts.resize(counts.len().max(symbol.code + 1), 0);
        counts[symbol.code] += 1;
        extra_bits += symbol.extra_bits;
    }
    (counts, extra_bits)
}

pub(super) fn write(out: &mut BitWriter, tokens: &[Token], plain: Option<&[u8]>) {
    let mut body: Vec<_> = tokens.iter().copied().map(symbols).collect();
    body.push((Symbol::plain(END_OF_BLOCK), None));
    let (literal_counts, length_bits) = tally(body.iter().map(|pair| pair.0));
    let (mut distance_counts, distance_bits) = tally(body.iter().filter_map(|pair| pair.1));
    if distance_counts.is_empty() {
        distance_counts.push(1);
    }
    let cost = |(literals, distances): &(Code, Code)| {
        let codes = literals.cost(&literal_counts) + distances.cost(&distance_counts);
        3 + codes + length_bits + distance_bits
    };

    let fixed = fixed_codes();
    let own = (Code::for_counts(&literal_counts, 15), Code::for_counts(&distance_counts, 15));
    let header = Header::describing(&own);
    let (fixed_cost, own_cost) = (cost(&fixed), cost(&own) + header.cost);
    let is_smallest = |plain: &&[u8]| (plain.len() + 5) * 8 < fixed_cost.min(own_cost);
    if let Some(plain) = plain.filter(|plain| plain.len() <= 0xffff).filter(is_smallest) {
        return write_stored(out, plain, false);
    }
    let (literals, distances) = if own_cost < fixed_cost {
        out.write(0b100, 3);
        header.write(out, &own);
        own
    } else {
        out.write(0b010, 3);
        fixed
    };
    for (literal, distance) in body {
        literal.write(out, &literals);
        distance.inspect(|distance| distance.write(out, &distances));
    }
}

pub(super) fn write_stored(out: &mut BitWriter, plain: &[u8], is_last: bool) {
    out.write(is_last.into(), 3);
    out.write(0, (8 - out.pending_bits) % 8);
    out.write(plain.len(), 16);
    out.write(plain.len() ^ 0xffff, 16);
    out.bytes.extend(plain);
}

fn fixed_codes() -> (Code, Code) {
    let lengths = [&[8; 144][..], &[9; 112], &[7; 24], &[8; 8]].concat();
    (Code::with_lengths(lengths), Code::with_lengths(vec![5; 30]))
}

/// The start of a block that has its own codes: their lengths, run-length and Huffman coded.
struct Header {
    runs: Vec<Symbol>,
    code: Code,
    /// How many lengths of `code` are sent.
    sent: usize,
    cost: usize,
}

impl Header {
    fn describing((literals, distances): &(Code, Code)) -> Self {
        let lengths = [&literals.lengths[..], &distances.lengths].concat();
        let mut runs = Vec::new();
        for run in lengths.chunk_by(|a, b| a == b) {
            push_run(&mut runs, run[0].into(), run.len());
        }
        let (mut counts, extra_bits) = tally(runs.iter().copied());
        counts.resize(LENGTH_CODE_ORDER.len(), 0);
        let code = Code::for_counts(&counts, 7);
        let sent = LENGTH_CODE_ORDER.iter().rposition(|&s| counts[s] > 0).unwrap_or(0).max(3) + 1;
        let cost = 5 + 5 + 4 + 3 * sent + code.cost(&counts) + extra_bits;
        Self { runs, code, sent, cost }
    }

    fn write(&self, out: &mut BitWriter, (literals, distances): &(Code, Code)) {
        out.write(literals.lengths.len() - 257, 5);
        out.write(distances.lengths.len() - 1, 5);
        out.write(self.sent - 4, 4);
        for &symbol in &LENGTH_CODE_ORDER[..self.sent] {
            out.write(self.code.lengths[symbol].into(), 3);
        }
        self.runs.iter().for_each(|run| run.write(out, &self.code));
    }
}

fn push_run(runs: &mut Vec<Symbol>, length: usize, total: usize) {
    let mut left = total;
    while left > 0 {
        let (code, least, extra_bits) = match (length, left) {
            (0, 11..) => (18, 11, 7),
            (0, 3..) => (17, 3, 3),
            (_, 3..) if left < total => (16, 3, 2),
            _ => (length, 1, 0),
        };
        let extra = (left - least).min((1 << extra_bits) - 1);
        runs.push(Symbol { code, extra, extra_bits });
        left -= least + extra;
    }
}
