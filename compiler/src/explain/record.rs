use poolc_engine::tables::*;
use poolc_engine::{Call, Candidacy, Fault, Observer, Violation};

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

pub struct Recorder<'a> {
    tables: &'a Tables,
    call: &'a Call<'a>,
    record: Record,
}

impl Record {
    pub fn recorder<'a>(tables: &'a Tables, call: &'a Call<'a>) -> Recorder<'a> {
        Recorder { tables, call, record: Self::default() }
    }
}

impl Recorder<'_> {
    pub fn finish(self) -> Record {
        self.record
    }
}

impl Observer for Recorder<'_> {
    const EXHAUSTIVE: bool = true;

    fn gate(&mut self, gate: Reason, passed: bool) {
        self.record.gates.push((gate, passed));
    }

    fn violation(&mut self, violation: &Violation) {
        self.record.violation = self.call.args().map(|args| violation.describe(self.tables, args, "the arguments"));
    }

    fn rule(&mut self, rule: &Governed, held: Result<bool, Fault>) {
        self.record.rules.push((*rule, held));
    }

    fn mapping_failed(&mut self, mapping: &Mapping, node: Id<Expr>) {
        self.record.mappings.push((*mapping, node));
    }

    fn version(&mut self, route: Id<Route>, version: Id<Version>, candidacy: Candidacy) {
        self.record.versions.push((route, version, candidacy));
    }
}
