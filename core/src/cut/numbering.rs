use super::{Cutter, Signals};

/// Numbers the windows of one partition from 1, as the window functions do.
#[derive(Clone, Debug)]
pub struct Numbering {
    cutter: Cutter,
    number: i64,
    open: bool,
}

impl Numbering {
    /// Starts a partition.
    pub fn new(cutter: Cutter) -> Self {
        Self {
            cutter,
            number: 0,
            open: false,
        }
    }

    /// The number of the window that holds the next instant, or `None` outside a span.
    pub fn next(&mut self, signals: &Signals) -> Option<i64> {
        let cut = self.cutter.cut(self.open, signals);
        if cut.inside && (cut.closes_before || !self.open) {
            self.number += 1;
        }
        self.open = cut.inside && !cut.closes_after;
        cut.inside.then_some(self.number)
    }
}
