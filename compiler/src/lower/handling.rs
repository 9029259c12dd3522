//! What happens around a capability's calls: redaction, rates, expiry, reconciliation and promotion.

use poolc_engine::tables::*;
use poolc_spec::dsl::Piece;
use poolc_spec::{Code, Text, model, slip_for, suggest};

use super::Lowered;
use crate::deployment::Target;
use crate::schema::View;
use crate::unit::Unit;

impl Unit<'_, '_> {
    pub(super) fn handling(
        &mut self,
        written: &model::Capability,
        lowered: &Lowered,
        row: &Capability,
        details: &mut Details,
    ) {
        let is_set = |path: &&Text| written.set.items().iter().any(|entry| path.split('.').next() == Some(&entry.name));
        for path in written.redact.items().iter().filter(|path| !is_set(path)) {
            lowered
                .arguments
                .iter()
                .for_each(|arguments| self.check_path(path, arguments.view.clone(), "the arguments have"));
        }
        for path in written.omit.items() {
            self.check_path(path, details.output.map(View::of).unwrap_or_default(), "the output has");
        }
        (details.redact, details.omit) = (self.paths(written.redact.items()), self.paths(written.omit.items()));
        details.expires = self.lifetime(&written.expires).unwrap_or(details.expires);
        details.rate = self.rate(written);
        if row.builtin.is_none() {
            self.follow_up(written, lowered, row, details);
        }
    }

    /// Every event has the caller's attributes, so a value that is redacted as an argument must not be there either.
    pub(super) fn redact_attributes(&mut self) {
        let (tables, attributes) = (&self.out.tables, Expr::Variable(Variable::Attributes));
        let (mut pending, mut names) = (Vec::new(), Vec::new());
        for details in tables.details.iter() {
            let is_redacted = |set: &&Mapping| {
                let mut firsts = tables.texts(details.redact).filter_map(|path| path.split('.').next());
                firsts.any(|first| first == "*" || tables[set.name].split('.').next() == Some(first))
            };
            pending.extend(tables[details.set].iter().filter(is_redacted).map(|set| set.value));
        }
        while let Some(node) = pending.pop() {
            match tables[node] {
                Expr::Field(object, name) if tables[object] == attributes => names.push(name),
                whole if whole == attributes => {
                    names.extend(tables[tables.settings.attributes].iter().map(|it| it.name))
                }
                other => pending.extend(other.operands(tables)),
            }
        }
        names.sort_by_key(|&name| &tables[name]);
        names.dedup();
        self.out.tables.settings.redacted_attributes = self.out.run(&names);
    }

    fn paths(&mut self, paths: &[Text]) -> Run<Str> {
        let mut paths: Vec<_> = paths.iter().map(|path| path.replace("[]", "").replace("[*]", "")).collect();
        paths.sort_unstable();
        paths.dedup();
        self.out.strs(paths.iter().map(String::as_str))
    }

    /// A misspelt path would hide nothing.
    fn check_path(&mut self, path: &Text, mut view: View, subject: &str) {
        let mut start = 0;
        for written in path.split('.') {
            let (place, step) = (
                Piece::from(path).slice(start..start + written.len()),
                written.trim_end_matches("[]").trim_end_matches("[*]"),
            );
            start += written.len() + 1;
            if step.is_empty()
                || step.contains(['[', ']'])
                || step == "$"
                || step.starts_with('/')
                || step.contains('*') && step != "*"
            {
                return self.error(
                    Code::InvalidValue,
                    path.span,
                    format!("`{path}` is not a dotted path"),
                    "write one like `customer.email`; a step goes through lists, and `*` is any key",
                );
            }
            while view.kinds(&self.out).has(Kind::Array) && !view.kinds(&self.out).has(Kind::Object) {
                view = view.item(&self.out, None);
            }
            let ((member, declared), known) = (view.entry(&self.out, step), view.member_names(&self.out));
            let is_impossible = member.view.is_left_out(&self.out) || !view.kinds(&self.out).has(Kind::Object);
            if step != "*" && (is_impossible || !declared && slip_for(step, known.iter().copied()).is_some()) {
                let help = suggest(step, known, "declare it in the schema");
                return self.error(
                    Code::UnknownArgument,
                    place,
                    format!("{subject} no `{}`", &path[..start - 1]),
                    help,
                );
            }
            view = if step == "*" { view.any_entry(&self.out) } else { member.view };
        }
    }

    fn rate(&mut self, written: &model::Capability) -> Option<Id<RateLimit>> {
        let (rate, place) = (written.rate.value()?, written.rate.span());
        if ![10_000, 60_000].contains(&rate.period.millis) {
            self.error(
                Code::CloudflareLimit,
                place,
                "Cloudflare counts rates over 10 or 60 seconds only",
                "write `N/10s` or `N/60s`",
            );
            return None;
        }
        let (limit, period) = (rate.calls, (rate.period.millis / 1000) as u32);
        let binding =
            self.bind(&format!("RATE_{limit}_PER_{period}S"), place, Target::RateLimit { limit, period }, None);
        Some(self.out.row(RateLimit { binding, limit, period }))
    }

    fn follow_up(&mut self, written: &model::Capability, lowered: &Lowered, row: &Capability, details: &mut Details) {
        let (Some(effect), Some(pool)) = (lowered.effect, self.registry.pool.get()) else { return };
        if effect == Effect::Read {
            for flag in [&written.reconcile, &written.promote].into_iter().filter(|flag| flag.value() == Some(true)) {
                let code =
                    if flag.key == written.promote.key { Code::UnreconciledPromotion } else { Code::ConflictingKeys };
                self.error(
                    code,
                    flag.key,
                    "only a write is reconciled or promoted",
                    "remove this key, or make it `effect: write`",
                );
            }
            return;
        }
        let by_itself =
            self.out[row.routes].iter().all(|route| self.out[route.runtime].adapter == Adapter::PipelineCommand);
        let possible = by_itself || pool.reconcile.is_written();
        details.reconcile = written.reconcile.value().unwrap_or(possible);
        details.promote = written.promote.value().unwrap_or(false);
        if details.reconcile && !possible {
            self.error(
                Code::MissingSetting,
                written.reconcile.key,
                "there is no Pipeline to reconcile through",
                "add `reconcile: {route: …}` to `pool`",
            );
        } else if details.promote && !details.reconcile {
            let help = if possible {
                "remove either `reconcile: false` or `promote: true`"
            } else {
                "add `reconcile: {route: …}` to `pool`, or remove `promote`"
            };
            self.error(
                Code::UnreconciledPromotion,
                written.promote.key,
                "a write is promoted only after it is reconciled",
                help,
            );
        } else if details.promote && pool.promote.is_absent() {
            self.error(
                Code::MissingSetting,
                written.promote.key,
                "there is no queue to promote through",
                "add `promote: {runtime: …}` to `pool`",
            );
        }
    }
}
