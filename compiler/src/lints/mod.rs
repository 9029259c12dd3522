//! Checks that look at the registry as a whole, or at the words in it.

mod plans;
mod secrets;

use crate::lower::Lowered;
use crate::unit::Unit;

impl Unit<'_, '_> {
    pub fn lint(&mut self, _capabilities: &[Lowered]) {
        self.check_plans();
    }
}
