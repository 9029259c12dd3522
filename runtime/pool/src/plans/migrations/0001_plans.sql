-- Times are milliseconds since the Unix epoch.

CREATE TABLE poolc_plans (
  id TEXT PRIMARY KEY,
  tenant TEXT NOT NULL,
  workspace TEXT NOT NULL,
  requester TEXT NOT NULL,
  -- These never change. `hash` is the SHA-256 of `terms`, which holds that of `args`.
  hash TEXT NOT NULL,
  terms TEXT NOT NULL,
  args TEXT NOT NULL,
  created INTEGER NOT NULL,
  expires INTEGER NOT NULL,
  -- The requester's identity, and what is to follow the write.
  origin TEXT NOT NULL,
  -- Who must approve, and why. It only grows.
  demands TEXT NOT NULL,
  state TEXT NOT NULL,
  -- New with each change. A change names the stamp that it saw, so of two at once only one happens.
  stamp TEXT NOT NULL,
  outcome TEXT NOT NULL,
  result TEXT,
  -- While a plan holds its key, the same call gets this plan.
  repeat_key TEXT UNIQUE,
  repeat_until INTEGER,
  -- When the sweep is to look at it, and when it may be deleted.
  due INTEGER,
  prune_after INTEGER
);

CREATE INDEX poolc_plans_by_requester ON poolc_plans (tenant, workspace, requester, created);
CREATE INDEX poolc_plans_by_state ON poolc_plans (tenant, workspace, state, created);
CREATE INDEX poolc_plans_due ON poolc_plans (due) WHERE due IS NOT NULL;
CREATE INDEX poolc_plans_prunable ON poolc_plans (prune_after) WHERE prune_after IS NOT NULL;

CREATE TABLE poolc_votes (
  plan TEXT NOT NULL REFERENCES poolc_plans (id) ON DELETE CASCADE,
  voter TEXT NOT NULL,
  -- Enough to ask for the voter's roles again.
  caller TEXT NOT NULL,
  roles TEXT NOT NULL,
  time INTEGER NOT NULL,
  PRIMARY KEY (plan, voter)
);

CREATE TABLE poolc_outbox (
  id TEXT PRIMARY KEY,
  plan TEXT NOT NULL REFERENCES poolc_plans (id),
  kind TEXT NOT NULL,
  body TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  due INTEGER NOT NULL
);

CREATE INDEX poolc_outbox_by_plan ON poolc_outbox (plan);
CREATE INDEX poolc_outbox_due ON poolc_outbox (due);

-- Sessions of the review page, and confirmations that a client has been asked for. Only a ticket's hash is kept.
CREATE TABLE poolc_tickets (
  hash TEXT PRIMARY KEY,
  body TEXT NOT NULL,
  expires INTEGER NOT NULL
);

CREATE INDEX poolc_tickets_expiring ON poolc_tickets (expires);
