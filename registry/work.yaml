# Tasks, and the workflows that run for days.

x-task-change: &task-change
  effect: write
  scopes: write:spine
  roles: [member, manager, admin]
  entity_type: task
  mode: proposal

capabilities:
  task.list:
    description: List the tasks assigned to you.
    effect: read
    scopes: read:spine
    entity_type: task
    input:
      type: object
      properties:
        state: {type: string, enum: [open, done, cancelled], default: open}
        limit: {$ref: schemas/common.yaml#/limit}
    set: {assignee: user}
    route: task_scheduler GET /tasks

  task.create:
    <<: *task-change
    description: Create a task for yourself or a colleague.
    input:
      type: object
      required: [title, assignee]
      properties:
        title: {$ref: schemas/common.yaml#/title}
        assignee: {$ref: schemas/common.yaml#/id}
        due: {$ref: schemas/common.yaml#/time}
    route: task_scheduler POST /tasks

  task.complete:
    <<: *task-change
    description: Mark a task as done.
    input:
      type: object
      required: [task_id]
      properties:
        task_id: {$ref: schemas/common.yaml#/id}
        outcome: {$ref: schemas/common.yaml#/text}
    route: task_scheduler POST /tasks/{task_id}/completion

  task.cancel:
    <<: *task-change
    description: Cancel a task.
    input:
      type: object
      required: [task_id]
      properties:
        task_id: {$ref: schemas/common.yaml#/id}
    route: task_scheduler DELETE /tasks/{task_id}

  account.onboard:
    description: Start onboarding a new account. A manager or an admin approves it.
    effect: write
    tier: pro
    scopes: write:spine
    roles: [member, manager, admin]
    domain: sales
    entity_type: account
    mode: approval
    approvers: {roles: [manager, admin]}
    input:
      type: object
      required: [account_id]
      properties:
        account_id: {$ref: schemas/common.yaml#/id}
        track: {type: string, enum: [self_serve, guided], default: guided}
    route: onboarding_flow
    promote: true

governance:
  work-for-others:
    match: task.create
    when: args.assignee != user && !("manager" in roles || "admin" in roles)
    mode: approval
    approvers: {roles: [manager, admin]}
