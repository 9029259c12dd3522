version: 1
pool:
  name: writes
  url: https://mcp.bench.example/mcp
  auth: {issuer: https://auth.bench.example, jwks_url: https://auth.bench.example/jwks.json}
  context: {route: spine context}
  plans: {database: POOL_DB}
  audit: {runtime: audit}
roles: [manager]
runtimes:
  spine: {adapter: spine_read, service: spine}
  billing: {adapter: mcp_invoke, service: billing}
  audit: {adapter: queue_publish, queue: audit}
capabilities:
  billing.refund:
    effect: write
    mode: auto
    input: {type: object, required: [cents], properties: {cents: {type: integer}}}
    route: billing refunds.create
  plans.approve: {builtin: plan.approve}
tools:
  refund: {description: Refund a charge., capability: billing.refund}
  approve: {description: Approve a plan., capability: plans.approve}
governance:
  big-refunds: {match: billing.refund, when: args.cents > 50000, mode: approval, approvers: {roles: [manager]}}
contexts:
  requester: {user: u1}
  manager: {user: u2, roles: [manager]}
