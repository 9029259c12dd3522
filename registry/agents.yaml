# Three runtimes with three jobs: one answers, one ranks, one holds a person's running session.
# None stands in for another, and none shows a client its reasoning.
capabilities:
  twin.ask:
    description: Ask your Twin a question.
    effect: read
    tier: pro
    scopes: [read:spine, read:memory]
    input:
      type: object
      required: [question]
      properties:
        question: {$ref: schemas/common.yaml#/text}
    redact: [question]
    omit: [reasoning]
    rate: 30/60s
    route: twin_orchestrator ask
    # Without a Twin, the passages that bear on the question still help.
    fallback:
      - to: knowledge_index passages_for_question
        with: {query: args.question}
        on: [unavailable, timeout, error]

  focus.rank:
    description: Rank what needs your attention.
    effect: read
    tier: starter
    scopes: read:spine
    input:
      type: object
      properties:
        horizon: {type: string, enum: [today, week, quarter], default: today}
    set: {person: user}
    omit: [reasoning, items.reasoning]
    route: intelligence_engine rank_focus
    fallback:
      - to: continuity_store GET /people/{person}/focus
        on: [unavailable, timeout]

  twin.assign:
    description: Give your Twin a goal to work on.
    effect: write
    tier: pro
    scopes: write:spine
    roles: [member, manager, admin]
    mode: proposal
    input:
      type: object
      required: [goal]
      properties:
        goal: {$ref: schemas/common.yaml#/text}
        days: {type: integer, minimum: 1, maximum: 90, default: 1, description: How long it may keep working.}
    redact: [goal]
    omit: [reasoning]
    route: agent_sessions assign

  twin.stop:
    description: Stop your Twin's work on a goal.
    effect: write
    tags: [shutoff]
    scopes: write:spine
    roles: [member, manager, admin]
    mode: proposal
    input:
      type: object
      required: [assignment_id]
      properties:
        assignment_id: {$ref: schemas/common.yaml#/id}
    omit: [reasoning]
    route: agent_sessions stop

governance:
  long-assignments:
    match: twin.assign
    when: args.days > 7
    mode: approval
    approvers: {roles: [manager, admin]}
