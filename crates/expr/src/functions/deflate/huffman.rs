//! Prefix codes of limited length.

use super::block::BitWriter;

pub(super) struct Code {
    /// In bits, by symbol; zero for a symbol that is not used.
    pub(super) lengths: Vec<u8>,
    /// Reversed, since a code is sent from its top bit.
    bits: Vec<u16>,
}

impl Code {
    /// The canonical code of RFC 1951 section 3.2.2.
    pub(super) fn with_lengths(lengths: Vec<u8>) -> Self {
        let (mut bits, mut next) = (vec![0; lengths.len()], 0u32);
        for length in 1..=15 {
            for (bits, _) in bits.iter_mut().zip(&lengths).filter(|(_, own)| **own == length) {
                *bits = (next as u16).reverse_bits() >> (16 - length);
                next += 1;
            }
            next <<= 1;
        }
        Self { lengths, bits }
    }

    /// The best code for these counts, by package-merge. Among codes that are equally good, the
    /// peers' is the one where packages win ties, and so do higher symbols.
    pub(super) fn for_counts(counts: &[usize], max_length: usize) -> Self {
        let mut symbols: Vec<usize> = (0..counts.len()).filter(|&s| counts[s] > 0).collect();
        symbols.sort_by_key(|&symbol| counts[symbol]);

        // Each level lists weights in order, and whether each is a symbol rather than a package.
        let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..max_length.min(symbols.len().max(2) - 1) {
            let below = levels.last().map_or(&[][..], Vec::as_slice);
            let packages = below.chunks_exact(2).map(|pair| (pair[0].0 + pair[1].0, false));
            let mut level: Vec<_> =
                packages.chain(symbols.iter().map(|&symbol| (counts[symbol], true))).collect();
            level.sort();
            levels.push(level);
        }

        let (mut lengths, mut taken) = (vec![0; counts.len()], (2 * symbols.len()).max(3) - 2);
        for level in levels.iter().rev() {
            let rarest = level[..taken].iter().filter(|(_, is_symbol)| *is_symbol).count();
            symbols[..rarest].iter().for_each(|&symbol| lengths[symbol] += 1);
            taken = 2 * (taken - rarest);
        }
        Self::with_lengths(lengths)
    }

    /// The bits needed to send symbols with these counts.
    pub(super) fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, &length)| count * usize::from(length)).sum()
    }

    pub(super) fn write(&self, out: &mut BitWriter, symbol: usize) {
        out.write(self.bits[symbol].into(), self.lengths[symbol].into());
    }
}
