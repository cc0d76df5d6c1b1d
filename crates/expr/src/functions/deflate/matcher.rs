//! Finds repeats by lazy matching over hash chains, as RFC 1951 section 4 outlines.

use super::Token;

const WINDOW: usize = 1 << 15;
const MIN_MATCH: usize = 4;
const MAX_MATCH: usize = 258;
const HASH_BITS: u32 = 17;
const BLOCK_TOKENS: usize = 1 << 14;
/// A match this long is taken without trying the next byte.
const GOOD_ENOUGH_TO_TAKE: usize = 16;
/// A match this long ends the search.
const GOOD_ENOUGH_TO_STOP: usize = 128;
const MAX_CANDIDATES: usize = 128;
/// The shortest match is not worth a greater distance.
const FAR: usize = 4096;

#[derive(Clone, Copy)]
struct Match {
    length: usize,
    distance: usize,
}

/// In `latest` and `earlier` a position is stored plus one, so that zero means none.
pub(super) struct Matcher<'a> {
    input: &'a [u8],
    /// The last position with each hash.
    latest: Vec<u32>,
    /// For each position in the window, the one before it with the same hash.
    earlier: Vec<u32>,
    /// The peers hold two windows of input and drop one at a time. This is where theirs starts.
    held_from: usize,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(input: &'a [u8]) -> Self {
        Self { input, latest: vec![0; 1 << HASH_BITS], earlier: vec![0; WINDOW], held_from: 0 }
    }

    /// Gives each block's tokens, and its plain bytes if they are still held.
    pub(super) fn for_each_block(mut self, mut write: impl FnMut(&[Token], Option<&[u8]>)) {
        let (input, mut tokens) = (self.input, Vec::new());
        let (mut at, mut block_start, mut written) = (0, 0, 0);
        // A match at `written`, the byte before `at`, that waits to see if `at` has a longer one.
        let mut waiting: Option<Match> = None;
        while written < input.len() {
            self.slide(at);
            let candidate = self.insert(at);
            let to_beat = waiting.map_or(0, |found| found.length);
            let here = candidate.filter(|_| to_beat < GOOD_ENOUGH_TO_TAKE);
            let here = here.and_then(|candidate| self.longest(at, candidate));
            match std::mem::replace(&mut waiting, here) {
                Some(Match { length, distance }) if here.is_none_or(|m| m.length <= length) => {
                    tokens.push(Token::Copy { length: length as u16, distance: distance as u16 });
                    written += length;
                    for skipped in at + 1..written {
                        self.insert(skipped);
                    }
                    (at, waiting) = (written, None);
                }
                _ => {
                    tokens.extend(input[written..at].iter().copied().map(Token::Literal));
                    (written, at) = (at, at + 1);
                }
            }
            if tokens.len() == BLOCK_TOKENS || written == input.len() {
                write(
                    &tokens,
                    (block_start >= self.held_from).then(|| &input[block_start..written]),
                );
                tokens.clear();
                block_start = written;
            }
        }
    }

    fn slide(&mut self, at: usize) {
        let held_to = self.held_from + 2 * WINDOW;
        if held_to < self.input.len() && at + MIN_MATCH + MAX_MATCH > held_to {
            self.held_from += WINDOW;
        }
    }

    /// Records a position, and gives the last one whose first bytes hashed alike.
    fn insert(&mut self, at: usize) -> Option<usize> {
        let start = u32::from_be_bytes(*self.input[at..].first_chunk()?);
        let hash = start.wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
        let previous = std::mem::replace(&mut self.latest[hash as usize], at as u32 + 1);
        self.earlier[at % WINDOW] = previous;
        (previous as usize).checked_sub(1)
    }

    fn longest(&self, at: usize, first: usize) -> Option<Match> {
        let wanted = &self.input[at..self.input.len().min(at + MAX_MATCH)];
        let oldest = at.saturating_sub(WINDOW).max(self.held_from);
        let chain = std::iter::successors(Some(first), |&position| {
            (self.earlier[position % WINDOW] as usize).checked_sub(1).filter(|_| position > oldest)
        });
        let mut best: Option<Match> = None;
        for position in chain.take_while(|&position| position >= oldest).take(MAX_CANDIDATES) {
            let to_beat = best.map_or(MIN_MATCH - 1, |best| best.length);
            if self.input[position + to_beat] != wanted[to_beat] {
                continue;
            }
            let length = wanted.iter().zip(&self.input[position..]).take_while(|(a, b)| a == b);
            let (length, distance) = (length.count(), at - position);
            if length > to_beat && (length > MIN_MATCH || distance <= FAR) {
                best = Some(Match { length, distance });
                if length >= GOOD_ENOUGH_TO_STOP.min(wanted.len()) {
                    break;
                }
            }
        }
        best
    }
}
