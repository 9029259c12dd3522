# A connector's life: installing it, syncing it, its webhooks and its fields.
# Credentials stay with the services behind these routes. No argument carries one.

x-admin-change: &admin-change
  effect: write
  scopes: write:connector
  roles: [manager, admin]
  mode: proposal

x-source-only: &source-only
  type: object
  required: [source]
  properties:
    source: {$ref: schemas/common.yaml#/source}

capabilities:
  connector.list:
    description: List this workspace's connections and their state.
    effect: read
    scopes: read:connector
    omit: [connections.credential_ref]
    route: integration_manager list_connections

  connector.install:
    <<: *admin-change
    description: Start connecting an outside system.
    tags: [grants-access]
    input: *source-only
    route: integration_manager install

  connector.configure:
    <<: *admin-change
    description: Change how often and what a connection syncs.
    input:
      type: object
      required: [source, settings]
      properties:
        source: {$ref: schemas/common.yaml#/source}
        settings:
          type: object
          additionalProperties: false
          properties:
            interval_minutes: {type: integer, minimum: 1, maximum: 1440, default: 60}
            objects: {type: array, maxItems: 50, items: {type: string, maxLength: 64}}
    route: integration_manager configure

  connector.enable:
    <<: *admin-change
    description: Turn a connection back on.
    tags: [grants-access]
    input: *source-only
    route: integration_manager enable

  # No connector gate: a broken connection is the one that most needs turning off.
  connector.disable:
    <<: *admin-change
    description: Turn a connection off and keep its data.
    tags: [shutoff]
    input: *source-only
    route: integration_manager disable

  connector.remove:
    <<: *admin-change
    description: Remove a connection and revoke its access. This cannot be undone.
    tags: [irreversible]
    mode: approval
    approvers: {roles: [admin]}
    input: *source-only
    route: integration_manager remove

  sync.status:
    description: Show how far a connection has synced.
    effect: read
    scopes: read:connector
    connectors: args.source
    sync: any
    input: *source-only
    route: integration_manager sync_status

  sync.start:
    description: Sync a connection now.
    effect: write
    tier: starter
    scopes: write:connector
    roles: [member, manager, admin]
    connectors: args.source
    mode: proposal
    input:
      type: object
      required: [source]
      properties:
        source: {$ref: schemas/common.yaml#/source}
        full: {type: boolean, default: false, description: Read everything again instead of only what changed.}
    rate: 5/60s
    route: integration_manager run_sync
    # A write falls back only when nothing was sent, so it cannot happen twice.
    fallback:
      - {to: sync_backlog sync.requested, on: unavailable}

  webhook.register:
    <<: *admin-change
    description: Have an outside system report its events as they happen.
    tier: pro
    connectors: args.source
    sync: any
    input:
      type: object
      required: [source, events]
      properties:
        source: {$ref: schemas/common.yaml#/source}
        events: {type: array, minItems: 1, maxItems: 20, items: {type: string, maxLength: 64}}
    omit: [signing_key]
    route: integration_manager register_webhook

  webhook.remove:
    <<: *admin-change
    description: Stop an outside system's reports.
    tags: [shutoff]
    input:
      type: object
      required: [source, webhook_id]
      properties:
        source: {$ref: schemas/common.yaml#/source}
        webhook_id: {$ref: schemas/common.yaml#/id}
    route: integration_manager unregister_webhook

  schema.describe:
    description: List an outside system's fields and where each one goes.
    effect: read
    scopes: read:connector
    connectors: args.source
    sync: any
    input: *source-only
    route: integration_manager describe_schema

  schema.register:
    <<: *admin-change
    description: Map an outside system's fields onto a kind of record.
    tier: enterprise
    connectors: args.source
    entity_type: args.entity_type
    mode: approval
    approvers: {roles: [admin]}
    input:
      type: object
      required: [source, entity_type, fields]
      properties:
        source: {$ref: schemas/common.yaml#/source}
        entity_type: {$ref: schemas/common.yaml#/entity_type}
        fields:
          description: Each of the outside system's fields, with the record's field that it fills.
          type: object
          maxProperties: 100
          propertyNames: {maxLength: 64}
          additionalProperties: {type: string, maxLength: 64}
    route: integration_manager register_schema

governance:
  full-syncs-are-costly:
    match: sync.start
    when: args.full
    mode: approval
    approvers: {roles: [manager, admin]}
  fast-polling-needs-enterprise:
    match: connector.configure
    when: args.settings.interval_minutes < 15 && tier < "enterprise"
    mode: forbidden
    message: Syncing more often than every 15 minutes needs the enterprise tier.
