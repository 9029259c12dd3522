# Argument schemas that several teams share. Clients see them inlined.
id: {type: string, minLength: 1, maxLength: 128}
title: {type: string, minLength: 1, maxLength: 200}
text: {type: string, minLength: 1, maxLength: 4000}
reason: {type: string, minLength: 1, maxLength: 500, description: Why this is needed.}
time: {type: string, format: date-time, maxLength: 40}
limit: {type: integer, minimum: 1, maximum: 100, default: 20, description: The most items to return.}
cents: {type: integer, minimum: 1, maximum: 100000000, description: An amount in the currency's smallest unit.}
entity_type:
  description: The kind of record.
  type: string
  enum: [account, contact, deal, invoice, ticket, task, decision]
source:
  description: The outside system.
  type: string
  enum: [hubspot, salesforce, stripe, zendesk, slack, gmail, github]
evidence:
  description: References to what supports this, as earlier reads returned them.
  type: array
  maxItems: 20
  items: {type: string, minLength: 1, maxLength: 200}
