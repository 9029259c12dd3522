use poolc_engine::tables::*;
use poolc_engine::{Candidacy, Fault, Observer};

/// All that the resolver reported of one call, through every gate.
#[derive(Default)]
pub struct Record {
    pub gates: Vec<(Reason, bool)>,
    pub rules: Vec<(Governed, Result<bool, Fault>)>,
    /// Why the arguments do not fit.
    pub violation: Option<String>,
    /// Each failed field of `set`, `with` or a path, and the node that failed.
    pub mappings: Vec<(Mapping, Id<Expr>)>,
    pub versions: Vec<(Id<Route>, Id<Version>, Candidacy)>,
}

impl Observer for Record {
    const EXHAUSTIVE: bool = true;

    fn gate(&mut self, gate: Reason, passed: bool) {
        self.gates.push((gate, passed));
    }

    fn rule(&mut self, rule: &Governed, held: Result<bool, Fault>) {
        self.rules.push((*rule, held));
    }

    fn mapping_failed(&mut self, mapping: &Mapping, node: Id<Expr>) {
        self.mappings.push((*mapping, node));
    }

    fn version(&mut self, route: Id<Route>, version: Id<Version>, candidacy: Candidacy) {
        self.versions.push((route, version, candidacy));
    }
}
