# Callers for the tests, `poolc explain` and `poolc dev`. None of this reaches the Worker.

x-acme: &acme
  tenant: acme
  workspace: main
  tier: enterprise
  scopes: [write:spine, write:memory, write:connector, write:governance]
  domains: [sales, finance, support, engineering]
  entity_types: [account, contact, deal, invoice, ticket, task, decision]
  connectors:
    hubspot: connected
    stripe: connected
    zendesk: connected
    slack: connected
    gmail: connected
    github: connected
  published: [hubspot, salesforce, stripe, zendesk, slack, gmail, github]
  installation: {id: acme-chat, state: active, consented: true, channel: chat, capabilities: ["*"]}
  attributes: {region: us, billing_account: acct_acme}
  policy_version: "1"

contexts:
  # Five people in one workspace. Two admins, since some plans need both.
  requester: {<<: *acme, user: member-1, roles: [member]}
  colleague: {<<: *acme, user: member-2, roles: [member]}
  manager: {<<: *acme, user: manager-1, roles: [manager]}
  admin: {<<: *acme, user: admin-1, roles: [admin]}
  second-admin: {<<: *acme, user: admin-2, roles: [admin]}

  # The requester again, through a scheduled job that was delegated only a little.
  automation:
    <<: *acme
    user: member-1
    roles: [member]
    installation:
      id: acme-jobs
      state: active
      consented: true
      channel: automation
      capabilities: [record.*, chat.post, plans.*]

  other-workspace:
    <<: *acme
    workspace: labs
    user: manager-2
    roles: [manager]
    installation: {id: acme-labs-chat, state: active, consented: true, channel: chat, capabilities: ["*"]}

  other-tenant:
    <<: *acme
    tenant: globex
    user: admin-3
    roles: [admin]
    tier: pro
    connectors: {salesforce: syncing, stripe: connected}
    installation: {id: globex-chat, state: active, consented: true, channel: chat, capabilities: ["*"]}
    attributes: {region: eu, billing_account: acct_globex}

  free-viewer:
    tenant: initech
    workspace: main
    user: viewer-1
    tier: free
    roles: [viewer]
    scopes: [read:spine, read:memory, read:governance]
    domains: [sales]
    entity_types: [account, contact]
    published: [hubspot, salesforce, stripe, zendesk, slack, gmail, github]
    installation: {id: initech-chat, state: active, consented: true, channel: chat, capabilities: ["*"]}
    attributes: {region: us}
    policy_version: "1"
