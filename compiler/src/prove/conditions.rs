//! Conditions as sets: where each is true, and where it fails.

use poolc_engine::tables::*;
use poolc_engine::{Context, Evaluator, Origin, Value};

use super::classes::Class;
use super::diagram::{ALL, NONE, Set};
use super::reader::Reader;
use super::space::{Input, Var};
use crate::spell;

/// An unrolled loop stays so far below the engine's limit on steps that it cannot fail on that.
const UNROLLED_NODES: usize = 1000;
/// Past this many cases, a value is opaque.
const MOST_CASES: usize = 64;

/// The two sets do not overlap. Everywhere else the condition is false.
#[derive(Clone, Copy)]
pub struct Truth {
    pub holds: Set,
    pub fails: Set,
}

#[derive(Clone)]
pub enum Source<'t> {
    Constant(Value<'t>),
    /// An input that is present.
    Input(Var),
    Length(Var),
    Failure,
    Opaque {
        can_fail: bool,
    },
}

/// Where an expression's value comes from, in sets that split all inputs between them.
pub type Cases<'t> = Vec<(Set, Source<'t>)>;

const FAILS: Truth = Truth { holds: NONE, fails: ALL };

impl From<Set> for Truth {
    fn from(holds: Set) -> Self {
        Self { holds, fails: NONE }
    }
}

impl From<bool> for Truth {
    fn from(truth: bool) -> Self {
        if truth { ALL.into() } else { NONE.into() }
    }
}

impl Source<'_> {
    fn can_fail(&self) -> bool {
        matches!(self, Self::Opaque { can_fail: true })
    }
}

pub fn is_scalar(value: &Value) -> bool {
    !matches!(value, Value::List(_) | Value::Map(_))
}

impl<'t> Reader<'_, 't> {
    pub fn truth(&mut self, expr: Id<Expr>) -> Truth {
        let tables = self.tables;
        self.count_node();
        match tables[expr] {
            Expr::Bool(truth) => truth.into(),
            Expr::Not(inner) => {
                let inner = self.truth(inner);
                self.negation(inner)
            }
            Expr::And(parts) | Expr::Or(parts) => {
                let parts: Vec<_> = tables[parts].iter().map(|&part| self.truth(part)).collect();
                self.junction(matches!(tables[expr], Expr::Or(_)), &parts)
            }
            Expr::Tier(comparison, rank) => self.tier(|own| comparison.holds(Some(own.cmp(&rank)))).into(),
            Expr::Member(catalog, member) => self.member(catalog, member).into(),
            Expr::Has(object, name) => self.unary(expr, object, |this, source| this.has(source, &tables[name])),
            Expr::Compare(comparison, left, right) => {
                self.binary(expr, left, right, |this, left, right| this.compare(comparison, left, right))
            }
            Expr::Search(search, text, piece) => {
                self.binary(expr, text, piece, |this, text, piece| this.search(search, text, piece))
            }
            Expr::In(item, container) => self.membership(expr, item, container),
            Expr::Matches(text, pattern) => self.unary(expr, text, |this, source| match source {
                Source::Constant(Value::Text(text)) => Some(tables[pattern].is_found(tables, text).into()),
                &Source::Input(var) => {
                    let unknown = this.opaque(expr, false).holds;
                    Some(this.found(var, pattern, unknown).into())
                }
                _ => None,
            }),
            Expr::Loop(quantifier, range, predicate) => {
                self.unrolled(quantifier, range, predicate).unwrap_or_else(|| self.opaque(expr, true))
            }
            _ => self.unary(expr, expr, |this, source| match source {
                Source::Constant(value) => Some(value.as_bool().map_or(FAILS, Truth::from)),
                &Source::Input(var) => Some(this.equals_any(var, &[true.into()]).into()),
                _ => None,
            }),
        }
    }

    fn count_node(&mut self) {
        self.space.spend(1);
        self.unrolling = self.unrolling.saturating_sub(1);
    }

    /// A pattern is settled for single strings, and `unknown` for the rest.
    pub fn found(&mut self, var: Var, pattern: Id<Pattern>, unknown: Set) -> Set {
        let tables = self.tables;
        let single = self.space.select(
            var,
            |class| matches!(class, Class::Exactly(Value::Text(text)) if tables[pattern].is_found(tables, text)),
        );
        let open = self.space.range(var, |classes| classes.single_texts.end..classes.texts.end);
        self.space.choose(open, unknown, single)
    }

    fn negation(&mut self, truth: Truth) -> Truth {
        let not_false = self.space.or(truth.holds, truth.fails);
        Truth { holds: self.space.not(not_false), ..truth }
    }

    /// One decisive operand wins over a failure.
    fn junction(&mut self, is_or: bool, parts: &[Truth]) -> Truth {
        let (holding, failing): (Vec<_>, Vec<_>) = parts.iter().map(|part| (part.holds, part.fails)).unzip();
        let some_fails = self.space.any(&failing);
        if is_or {
            let holds = self.space.any(&holding);
            return Truth { holds, fails: self.space.without(some_fails, holds) };
        }
        let mut not_false = vec![some_fails];
        not_false.extend(parts.iter().filter(|_| some_fails != NONE).map(|part| self.space.or(part.holds, part.fails)));
        Truth { holds: self.space.all(&holding), fails: self.space.all(&not_false) }
    }

    fn merge(&mut self, parts: Vec<(Set, Truth)>) -> Truth {
        let (holds, fails): (Vec<_>, Vec<_>) = parts
            .into_iter()
            .map(|(case, it)| (self.space.and(case, it.holds), self.space.and(case, it.fails)))
            .unzip();
        Truth { holds: self.space.any(&holds), fails: self.space.any(&fails) }
    }

    /// `exact` gives `None` where the test is opaque.
    fn unary(
        &mut self,
        expr: Id<Expr>,
        operand: Id<Expr>,
        mut exact: impl FnMut(&mut Self, &Source<'t>) -> Option<Truth>,
    ) -> Truth {
        let parts = self.cases(operand).into_iter().map(|(case, source)| match source {
            Source::Failure => (case, FAILS),
            _ => (case, exact(self, &source).unwrap_or_else(|| self.opaque(expr, source.can_fail()))),
        });
        let parts = parts.collect();
        self.merge(parts)
    }

    fn binary(
        &mut self,
        expr: Id<Expr>,
        left: Id<Expr>,
        right: Id<Expr>,
        exact: impl Fn(&mut Self, &Source<'t>, &Source<'t>) -> Option<Truth>,
    ) -> Truth {
        let (lefts, rights, mut parts) = (self.cases(left), self.cases(right), Vec::new());
        for ((left_case, left), (right_case, right)) in
            lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right)))
        {
            let truth = match (left, right) {
                (Source::Failure, _) | (_, Source::Failure) => FAILS,
                _ => exact(self, left, right).unwrap_or_else(|| self.opaque(expr, left.can_fail() || right.can_fail())),
            };
            parts.push((self.space.and(*left_case, *right_case), truth));
        }
        self.merge(parts)
    }

    fn has(&mut self, object: &Source<'t>, name: &'t str) -> Option<Truth> {
        let present = self.field(object, name).into_iter().filter_map(|(case, source)| match source {
            Source::Failure => None,
            Source::Opaque { .. } => Some(None),
            _ => Some(Some(case)),
        });
        present.collect::<Option<Vec<_>>>().map(|cases| self.space.any(&cases).into())
    }

    /// Types have been checked, so an operand of the wrong kind occurs only in a call that an earlier gate denies.
    fn compare(&mut self, comparison: Comparison, left: &Source<'t>, right: &Source<'t>) -> Option<Truth> {
        let holds = match (left, right) {
            (Source::Constant(a), Source::Constant(b)) => return Some(comparison.holds(a.order(b)).into()),
            (Source::Constant(_), _) => return self.compare(comparison.mirrored(), right, left),
            _ if comparison == Comparison::NotEqual => {
                return self.compare(Comparison::Equal, left, right).map(|equal| self.negation(equal));
            }
            (&Source::Input(var), Source::Constant(value)) if comparison.is_equality() => {
                is_scalar(value).then(|| self.equals_any(var, std::slice::from_ref(value)))?
            }
            (&Source::Input(var), Source::Constant(limit)) => self.compares(var, comparison, limit.as_f64()?),
            (&Source::Length(var), Source::Constant(limit)) => self.length_compares(var, comparison, limit.as_f64()?),
            (&Source::Input(a), &Source::Input(b)) if self.locals.is_empty() => {
                self.compare_inputs(comparison, a, b)?
            }
            _ => return None,
        };
        Some(holds.into())
    }

    /// Linked inputs share their classes, in which numbers are in order and no two classes have a value in common.
    fn compare_inputs(&mut self, comparison: Comparison, a: Var, b: Var) -> Option<Set> {
        let kinds = |var| self.kinds(var).listed().collect::<Vec<_>>();
        let is_exact = |kind: &Kind| {
            matches!(kind, Kind::Null | Kind::Integer | Kind::Number)
                || comparison.is_equality() && matches!(kind, Kind::Boolean | Kind::Text)
        };
        if !kinds(a).iter().all(is_exact) && !kinds(b).iter().all(is_exact) {
            return None;
        }
        self.space.link(a, b);
        let Some(classes) = self.space.classes(a) else { return Some(NONE) };
        let range = if comparison.is_equality() { 1..classes.texts.end } else { classes.numbers.clone() };
        let pairs = range.clone().map(|value| {
            let parts = [(range.start..value, 1), (value..value + 1, 0), (value + 1..range.end, -1)];
            let others =
                parts.into_iter().filter(|(_, sign)| comparison.holds(Some(sign.cmp(&0)))).map(|(range, _)| range);
            let (own, others) = (self.space.among(a, [value]), self.space.within(b, others));
            self.space.and(own, others)
        });
        let pairs: Vec<_> = pairs.collect();
        Some(self.space.any(&pairs))
    }

    fn search(&mut self, search: Search, text: &Source<'t>, piece: &Source<'t>) -> Option<Truth> {
        let Source::Constant(Value::Text(piece)) = piece else { return None };
        match text {
            Source::Constant(Value::Text(text)) => Some(search.finds(text, piece).into()),
            &Source::Input(var) if search != Search::Contains => {
                self.space.mark(var, |marks| {
                    if search == Search::StartsWith { &mut marks.prefixes } else { &mut marks.suffixes }
                        .push(piece.to_string())
                });
                Some(self.space.select(var, |class| class.text().is_some_and(|text| search.finds(text, piece))).into())
            }
            _ => None,
        }
    }

    fn membership(&mut self, expr: Id<Expr>, item: Id<Expr>, container: Id<Expr>) -> Truth {
        let tables = self.tables;
        match (tables[container], tables.constant(container)) {
            (Expr::Set(catalog), _) => self.unary(expr, item, |this, source| {
                this.named(source, catalog, |this, member| this.member(catalog, member)).map(Truth::from)
            }),
            // An item that fails makes the whole list fail, even where another is equal.
            (Expr::List(items), None) => {
                let equal = |&each: &Id<Expr>| {
                    self.binary(expr, item, each, |this, item, each| this.compare(Comparison::Equal, item, each))
                };
                let (holding, failing): (Vec<_>, Vec<_>) =
                    tables[items].iter().map(equal).map(|truth| (truth.holds, truth.fails)).unzip();
                let (holds, fails) = (self.space.any(&holding), self.space.any(&failing));
                Truth { holds: self.space.without(holds, fails), fails }
            }
            _ => self.binary(expr, item, container, |this, item, container| {
                let Source::Constant(container) = container else { return None };
                let values: Vec<_> = container
                    .items()
                    .iter()
                    .cloned()
                    .chain(container.entries().iter().map(|(key, _)| Value::Text(key.clone())))
                    .collect();
                match item {
                    Source::Constant(item) => Some(values.contains(item).into()),
                    &Source::Input(var) if values.iter().all(is_scalar) => Some(this.equals_any(var, &values).into()),
                    _ => None,
                }
            }),
        }
    }

    /// Where a value is a declared name, and the member of that name passes the test.
    pub fn named(
        &mut self,
        source: &Source<'t>,
        catalog: Catalog,
        mut test: impl FnMut(&mut Self, u32) -> Set,
    ) -> Option<Set> {
        let tables = self.tables;
        match source {
            Source::Constant(value) => Some(
                value.as_str().and_then(|name| tables.member(catalog, name)).map_or(NONE, |member| test(self, member)),
            ),
            &Source::Input(var) => {
                let each = tables.texts(tables.catalog(catalog)).zip(0..).map(|(name, member)| {
                    let (is_named, passes) = (self.equals_any(var, &[name.into()]), test(self, member));
                    self.space.and(is_named, passes)
                });
                let each: Vec<_> = each.collect();
                Some(self.space.any(&each))
            }
            _ => None,
        }
    }

    /// A loop over one of the context's sets, or over a literal list, is a chain of `&&` or `||`.
    fn unrolled(&mut self, quantifier: Quantifier, range: Id<Expr>, predicate: Id<Expr>) -> Option<Truth> {
        let (tables, is_or) = (self.tables, quantifier == Quantifier::Exists);
        let items: Vec<(Set, Value)> = match tables[range] {
            Expr::Set(catalog) if tables.catalog(catalog).len() < UNROLLED_NODES => tables
                .texts(tables.catalog(catalog))
                .zip(0..)
                .map(|(name, member)| (self.member(catalog, member), name.into()))
                .collect(),
            Expr::List(_) => tables.constant(range)?.items().iter().map(|item| (ALL, item.clone())).collect(),
            _ => return None,
        };
        if self.locals.is_empty() {
            self.unrolling = UNROLLED_NODES;
        }
        let mut parts = Vec::new();
        for (is_there, item) in items {
            self.locals.push(item);
            let (truth, is_missing) = (self.truth(predicate), self.space.not(is_there));
            self.locals.pop();
            if self.unrolling == 0 {
                return None;
            }
            parts.push(self.merge(vec![(is_there, truth), (is_missing, (!is_or).into())]));
        }
        Some(self.junction(is_or, &parts))
    }

    pub fn cases(&mut self, expr: Id<Expr>) -> Cases<'t> {
        let tables = self.tables;
        self.count_node();
        let only = |source| vec![(ALL, source)];
        let cases = match tables[expr] {
            _ if let Some(value) = tables.constant(expr) => {
                if !self.locals.is_empty() {
                    self.unrolling = self.unrolling.saturating_sub(value.to_json().len() / 16);
                }
                only(Source::Constant(value))
            }
            Expr::Local(depth) => only(Source::Constant(self.locals[self.locals.len() - 1 - depth as usize].clone())),
            Expr::Variable(Variable::Channel) => {
                let (absent, channel) = (self.space.is(Input::Installation, 0), self.root(Variable::Channel));
                vec![(absent, Source::Constant("".into())), (self.space.not(absent), Source::Input(channel))]
            }
            Expr::Variable(variable) => only(Source::Input(self.root(variable))),
            Expr::Field(object, name) => self.flat_map(object, |this, object| this.field(object, &tables[name])),
            Expr::Choose(test, then, otherwise) => {
                let test = self.truth(test);
                let mut cases = vec![(test.fails, Source::Failure)];
                for (taken, branch) in [(test.holds, then), (self.negation(test).holds, otherwise)] {
                    cases.extend(
                        self.cases(branch).into_iter().map(|(case, source)| (self.space.and(taken, case), source)),
                    );
                }
                cases
            }
            Expr::Size(sized) if !matches!(tables[sized], Expr::Set(_)) && self.locals.is_empty() => {
                self.flat_map(sized, |this, sized| {
                    only(match sized {
                        &Source::Input(var) if !this.kinds(var).has(Kind::Object) => Source::Length(var),
                        Source::Constant(Value::Text(text)) => Source::Constant((text.chars().count() as u32).into()),
                        Source::Constant(other) => Source::Constant((other.children().count() as u32).into()),
                        other => Source::Opaque { can_fail: other.can_fail() },
                    })
                })
            }
            Expr::Has(..)
            | Expr::Not(_)
            | Expr::And(_)
            | Expr::Or(_)
            | Expr::Compare(..)
            | Expr::Tier(..)
            | Expr::Member(..)
            | Expr::In(..)
            | Expr::Search(..)
            | Expr::Matches(..)
            | Expr::Loop(..) => {
                let truth = self.truth(expr);
                vec![
                    (truth.holds, Source::Constant(true.into())),
                    (self.negation(truth).holds, Source::Constant(false.into())),
                    (truth.fails, Source::Failure),
                ]
            }
            _ => self.computed(expr),
        };
        if cases.len() > MOST_CASES { only(Source::Opaque { can_fail: true }) } else { cases }
    }

    fn flat_map(&mut self, operand: Id<Expr>, mut each: impl FnMut(&mut Self, &Source<'t>) -> Cases<'t>) -> Cases<'t> {
        let (mut cases, mut failures) = (Vec::new(), Vec::new());
        for (outer, source) in self.cases(operand) {
            let inner = if let Source::Failure = source { vec![(ALL, source)] } else { each(self, &source) };
            for (case, source) in inner {
                let case = self.space.and(outer, case);
                if let Source::Failure = source { failures.push(case) } else { cases.push((case, source)) }
            }
        }
        cases.push((self.space.any(&failures), Source::Failure));
        cases
    }

    pub fn field(&mut self, object: &Source<'t>, name: &'t str) -> Cases<'t> {
        match object {
            Source::Constant(object) => {
                vec![(ALL, object.get(name).cloned().map_or(Source::Failure, Source::Constant))]
            }
            &Source::Input(parent) => {
                let child = self.space.var(Input::Field(parent, name));
                let (is_object, is_absent) = (self.space.is_object(parent), self.space.is_absent(child));
                vec![
                    (self.space.without(is_object, is_absent), Source::Input(child)),
                    (
                        self.space.and(is_object, is_absent),
                        self.default(child).map_or(Source::Failure, Source::Constant),
                    ),
                    (self.space.not(is_object), Source::Failure),
                ]
            }
            _ => vec![(ALL, Source::Opaque { can_fail: true })],
        }
    }

    /// An operation that the prover does not look into. It is still known to fail wherever an operand does.
    fn computed(&mut self, expr: Id<Expr>) -> Cases<'t> {
        let tables = self.tables;
        self.unrolling = 0;
        let (mut failures, mut operands) = (Vec::new(), Vec::new());
        for (case, source) in tables[expr].operands(tables).flat_map(|operand| self.cases(operand)).collect::<Vec<_>>()
        {
            if let Source::Failure = source { failures.push(case) } else { operands.push(source) }
        }
        if !reads_anything(tables, expr) {
            let (context, _) = Context::decode(tables, Value::Map(Vec::new()), Origin::Written);
            let value = Evaluator::without_call(tables, &context).value(expr, None).map(|value| value.to_static());
            return vec![(ALL, value.map_or(Source::Failure, Source::Constant))];
        }
        let is_number = |source: &Source| match source {
            &Source::Input(var) => {
                self.kinds(var).listed().all(|kind| matches!(kind, Kind::Null | Kind::Integer | Kind::Number))
            }
            Source::Constant(value) => value.as_f64().is_some(),
            other => matches!(other, Source::Length(_)),
        };
        let is_total = match tables[expr] {
            Expr::List(_) | Expr::Set(_) | Expr::Size(_) | Expr::LowerAscii(_) => true,
            Expr::Convert(Conversion::Double | Conversion::Text, _) | Expr::Negate(_) => operands.iter().all(is_number),
            // Joining strings or lists cannot fail, and nor can adding doubles.
            Expr::Arithmetic(_, a, b) => [a, b].iter().any(|&it| {
                matches!(
                    tables[it],
                    Expr::Text(_) | Expr::List(_) | Expr::Double(_) | Expr::Convert(Conversion::Double, _)
                )
            }),
            _ => false,
        };
        let fails = self.space.any(&failures);
        vec![
            (self.space.not(fails), Source::Opaque { can_fail: !is_total || operands.iter().any(Source::can_fail) }),
            (fails, Source::Failure),
        ]
    }

    /// A variable for the value of a whole condition.
    pub fn opaque(&mut self, expr: Id<Expr>, can_fail: bool) -> Truth {
        self.unrolling = 0;
        let input = Input::Opaque { label: spell::expr(self.tables, expr), identity: self.dependencies(expr) };
        let var = self.space.var(input);
        Truth { holds: self.space.among(var, [1]), fails: self.space.among(var, can_fail.then_some(2)) }
    }

    /// All but the raw inputs and its own text that an expression's value depends on.
    pub fn dependencies(&mut self, expr: Id<Expr>) -> String {
        let tables = self.tables;
        let declared = |catalog| format!("{:?}", tables.texts(tables.catalog(catalog)).collect::<Vec<_>>());
        let granting =
            |this: &Self, scope| format!("{:?}", this.granting(scope).collect::<std::collections::BTreeSet<_>>());
        if let Some(var) = self.input_of(expr) {
            self.space.vars[var].is_read_opaquely = true;
            return self.defaults_below(var) + ";";
        }
        match tables[expr] {
            Expr::Has(object, name) if let Some(parent) = self.input_of(object) => {
                let child = self.space.var(Input::Field(parent, &tables[name]));
                self.defaults_below(child) + ";"
            }
            Expr::Tier(..) => declared(Catalog::Tiers),
            Expr::Member(catalog, member) => {
                self.member(catalog, member);
                if catalog == Catalog::Scopes { granting(self, member) } else { String::new() }
            }
            Expr::Set(catalog) => {
                let members = 0..tables.catalog(catalog).len() as u32;
                members.clone().for_each(|member| _ = self.member(catalog, member));
                declared(catalog)
                    + &members
                        .filter(|_| catalog == Catalog::Scopes)
                        .map(|scope| granting(self, scope))
                        .collect::<String>()
            }
            other => other.operands(tables).map(|operand| self.dependencies(operand)).collect(),
        }
    }

    /// The input that a variable, or a chain of fields below one, reads.
    pub fn input_of(&mut self, expr: Id<Expr>) -> Option<Var> {
        match self.tables[expr] {
            Expr::Variable(variable) => Some(self.root(variable)),
            Expr::Field(object, name) => {
                self.input_of(object).map(|parent| self.space.var(Input::Field(parent, &self.tables[name])))
            }
            _ => None,
        }
    }
}

fn reads_anything(tables: &Tables, expr: Id<Expr>) -> bool {
    matches!(tables[expr], Expr::Variable(_) | Expr::Set(_) | Expr::Local(_) | Expr::Tier(..) | Expr::Member(..))
        || tables[expr].operands(tables).any(|operand| reads_anything(tables, operand))
}
