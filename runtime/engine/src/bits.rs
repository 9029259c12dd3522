/// A set of small ids, of any size. The first 64 need no allocation.
#[derive(Clone, Debug, Default)]
pub struct Bits {
    low: u64,
    high: Vec<u64>,
}

impl Bits {
    pub fn insert(&mut self, id: u32) {
        let word = match (id as usize / 64).checked_sub(1) {
            None => &mut self.low,
            Some(at) => {
                self.high.resize(self.high.len().max(at + 1), 0);
                &mut self.high[at]
            }
        };
        *word |= 1 << (id % 64);
    }

    #[inline]
    pub fn contains(&self, id: u32) -> bool {
        let word = match (id as usize / 64).checked_sub(1) {
            None => self.low,
            Some(at) => self.high.get(at).copied().unwrap_or(0),
        };
        word >> (id % 64) & 1 != 0
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + Clone {
        let words = std::iter::once(self.low).chain(self.high.iter().copied());
        words.zip((0..).step_by(64)).flat_map(|(word, base)| {
            let without_lowest = |&rest: &u64| Some(rest & (rest - 1)).filter(|&rest| rest != 0);
            std::iter::successors(Some(word).filter(|&word| word != 0), without_lowest)
                .map(move |rest| base + rest.trailing_zeros())
        })
    }
}

impl FromIterator<u32> for Bits {
    fn from_iter<I: IntoIterator<Item = u32>>(ids: I) -> Self {
        let mut bits = Self::default();
        ids.into_iter().for_each(|id| bits.insert(id));
        bits
    }
}
