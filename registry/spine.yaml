# Canonical records. Reads go to the Spine, and every write goes through the Pipeline.
capabilities:
  record.get:
    description: Read one record.
    effect: read
    scopes: read:spine
    entity_type: args.entity_type
    input:
      type: object
      required: [entity_type, entity_id]
      properties:
        entity_type: {$ref: schemas/common.yaml#/entity_type}
        entity_id: {$ref: schemas/common.yaml#/id}
    route: spine_reader entity
    # A recent copy is better than no answer.
    fallback:
      - to: continuity_store GET /snapshots/{entity_type}/{entity_id}
        on: [unavailable, timeout]

  record.related:
    description: List the records linked to a record.
    effect: read
    scopes: read:spine
    entity_type: args.entity_type
    input:
      type: object
      required: [entity_type, entity_id]
      properties:
        entity_type: {$ref: schemas/common.yaml#/entity_type}
        entity_id: {$ref: schemas/common.yaml#/id}
        depth: {type: integer, minimum: 1, maximum: 3, default: 1, description: How many links to follow.}
        limit: {$ref: schemas/common.yaml#/limit}
    route: spine_reader related

  record.timeline:
    description: Read a record's timeline.
    effect: read
    scopes: read:spine
    entity_type: args.entity_type
    input:
      type: object
      required: [entity_type, entity_id]
      properties:
        entity_type: {$ref: schemas/common.yaml#/entity_type}
        entity_id: {$ref: schemas/common.yaml#/id}
        before: {$ref: schemas/common.yaml#/time}
        limit: {$ref: schemas/common.yaml#/limit}
    route: spine_reader timeline

  record.changes:
    description: List the records of one kind that changed recently.
    effect: read
    scopes: read:spine
    entity_type: args.entity_type
    input:
      type: object
      required: [entity_type]
      properties:
        entity_type: {$ref: schemas/common.yaml#/entity_type}
        since: {$ref: schemas/common.yaml#/time}
        limit: {$ref: schemas/common.yaml#/limit}
    route: spine_reader changes

  decision.list:
    description: List recorded decisions.
    effect: read
    scopes: [read:spine, read:governance]
    entity_type: decision
    input:
      type: object
      properties:
        about: {$ref: schemas/common.yaml#/id}
        limit: {$ref: schemas/common.yaml#/limit}
    route:
      to: spine_reader entities
      with: {entity_type: '"decision"', related_to: args.about, limit: args.limit}

  observation.record:
    description: Note something that you learnt about a record.
    effect: write
    scopes: write:spine
    roles: [member, manager, admin]
    entity_type: args.entity_type
    mode: proposal
    input:
      type: object
      required: [entity_type, entity_id, text]
      properties:
        entity_type: {$ref: schemas/common.yaml#/entity_type}
        entity_id: {$ref: schemas/common.yaml#/id}
        text: {$ref: schemas/common.yaml#/text}
        evidence: {$ref: schemas/common.yaml#/evidence}
    set: {author: user}
    redact: [text]
    route: pipeline_writer record_observation
    promote: true

  decision.record:
    description: Record a decision and its grounds. A manager or an admin approves it.
    effect: write
    scopes: write:spine
    roles: [member, manager, admin]
    entity_type: decision
    mode: approval
    approvers: {roles: [manager, admin]}
    expires: 72h
    input:
      type: object
      required: [title, rationale]
      properties:
        title: {$ref: schemas/common.yaml#/title}
        rationale: {$ref: schemas/common.yaml#/text}
        about: {$ref: schemas/common.yaml#/id}
        evidence: {$ref: schemas/common.yaml#/evidence}
    set: {author: user}
    route: pipeline_writer record_decision
    promote: true

  record.link:
    description: Link a record to an account.
    effect: write
    tier: starter
    scopes: write:spine
    roles: [member, manager, admin]
    entity_type: args.entity_type
    mode: proposal
    input:
      type: object
      required: [entity_type, entity_id, account_id]
      properties:
        entity_type: {$ref: schemas/common.yaml#/entity_type}
        entity_id: {$ref: schemas/common.yaml#/id}
        account_id: {$ref: schemas/common.yaml#/id}
    route: pipeline_writer link_entities

  record.merge:
    description: Merge a duplicate into the record that stays. This cannot be undone.
    effect: write
    tags: [irreversible]
    tier: starter
    scopes: write:spine
    roles: [member, manager, admin]
    entity_type: args.entity_type
    mode: approval
    approvers: {roles: [manager, admin]}
    input:
      type: object
      required: [entity_type, entity_id, duplicate_id]
      properties:
        entity_type: {$ref: schemas/common.yaml#/entity_type}
        entity_id: {$ref: schemas/common.yaml#/id}
        duplicate_id: {$ref: schemas/common.yaml#/id}
    route: pipeline_writer merge_entities
