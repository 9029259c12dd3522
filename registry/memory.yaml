# Continuity, memory and documents. Memory is only ever proposed: the Pipeline decides what is promoted.
capabilities:
  continuity.resume:
    description: Read your open threads and recent work.
    effect: read
    scopes: read:memory
    # The Pool fills in the person, so nobody can ask for a colleague's threads.
    set: {person: user}
    route: continuity_store GET /people/{person}/threads

  continuity.workspace:
    description: Summarise what is going on in this workspace.
    effect: read
    scopes: read:spine
    route: continuity_store GET /workspace

  memory.recall:
    description: Search the memories that you may see.
    effect: read
    scopes: read:memory
    roles: [viewer, member, manager, admin]
    input:
      type: object
      required: [query]
      properties:
        query: {$ref: schemas/common.yaml#/title}
        audience: {type: string, enum: [personal, organisation, leadership], default: personal}
        limit: {$ref: schemas/common.yaml#/limit}
    set: {reader: user}
    redact: [query]
    omit: [memories.embedding]
    route: knowledge_index recall

  knowledge.search:
    description: Search your organisation's documents.
    effect: read
    scopes: read:memory
    input:
      type: object
      required: [query]
      properties:
        query: {$ref: schemas/common.yaml#/text}
        limit: {$ref: schemas/common.yaml#/limit}
    redact: [query]
    omit: [passages.embedding]
    rate: 120/60s
    route: knowledge_index search

  memory.propose:
    description: Propose something to remember, with the evidence for it.
    effect: write
    scopes: write:memory
    roles: [member, manager, admin]
    mode: proposal
    input:
      type: object
      required: [text, evidence]
      properties:
        text: {$ref: schemas/common.yaml#/text}
        evidence: {$ref: schemas/common.yaml#/evidence}
        audience: {type: string, enum: [personal, organisation, leadership], default: personal}
    set: {author: user}
    redact: [text]
    route: pipeline_writer propose_memory
    promote: true

  memory.retract:
    description: Remove a memory for good.
    effect: write
    tags: [irreversible]
    scopes: write:memory
    roles: [member, manager, admin]
    mode: approval
    approvers: {roles: [manager, admin]}
    input:
      type: object
      required: [memory_id, reason]
      properties:
        memory_id: {$ref: schemas/common.yaml#/id}
        reason: {$ref: schemas/common.yaml#/reason}
    route: pipeline_writer retract_memory

  knowledge.ingest:
    description: Add a document to those that can be searched. It is indexed in the background.
    effect: write
    tier: starter
    scopes: write:memory
    roles: [member, manager, admin]
    mode: proposal
    # Every string and list is bounded, so the message always fits the queue.
    input:
      type: object
      required: [title, text]
      properties:
        title: {$ref: schemas/common.yaml#/title}
        text: {type: string, minLength: 1, maxLength: 12000}
        labels: {type: array, maxItems: 10, uniqueItems: true, items: {type: string, maxLength: 40}}
    redact: [text]
    route: document_intake document.submitted

governance:
  shared-memory-is-reviewed:
    match: memory.propose
    when: args.audience != "personal"
    mode: approval
    approvers: {roles: [manager, admin]}
  leadership-memory-is-closed:
    match: memory.recall or memory.propose
    when: args.audience == "leadership" && !("manager" in roles || "admin" in roles)
    mode: forbidden
    message: Only managers and admins can use the leadership's memories.
