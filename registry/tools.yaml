# All that a client sees. `pool.tool_count` freezes the number of tools, so new work arrives as an action.
tools:
  get_my_continuity:
    description: Pick up where you left off, with your open threads and what you last worked on.
    capability: continuity.resume
  get_active_context:
    description: See the present state of this workspace and of the outside systems connected to it.
    actions:
      workspace: continuity.workspace
      connections: connector.list
      sync_progress: sync.status
      source_fields: schema.describe
      source_record: provider.lookup
  get_my_focus:
    description: List what most needs your attention, most urgent first.
    capability: focus.rank
  get_context:
    description: Read one record with all that is known about it.
    capability: record.get
  get_changes:
    description: List the records of one kind that changed recently.
    capability: record.changes
  get_related:
    description: List the records linked to a record.
    capability: record.related
  get_history:
    description: Read a record's timeline, newest first.
    capability: record.timeline
  get_commitments:
    description: List the tasks assigned to you.
    capability: task.list
  get_decisions:
    description: List the decisions recorded in this workspace.
    capability: decision.list
  get_permitted_memory:
    description: Search the memories that you may see.
    capability: memory.recall
  get_relevant_knowledge:
    description: Search your organisation's documents for passages on a subject.
    capability: knowledge.search
  ask_twin:
    description: Ask your Twin a question about this workspace. It answers and changes nothing.
    capability: twin.ask
  assign_twin:
    description: Propose a goal for your Twin to work on. It starts once the plan is confirmed.
    capability: twin.assign
  get_prepared_work:
    description: List your plans and those that wait for your decision.
    capability: plans.waiting
  get_available_actions:
    description: List what you can do in this workspace.
    capability: actions.available
  prepare_action:
    description: Prepare a change as a plan. Nothing happens until the plan is confirmed or approved.
    actions:
      update_deal: crm.deal.update
      create_contact: crm.contact.create
      refund_payment: billing.refund
      invoice_deal: billing.invoice
      reply_to_ticket: support.reply
      post_message: chat.post
      send_email: mail.send
      open_issue: code.issue.open
      link_records: record.link
      merge_records: record.merge
      create_task: task.create
      complete_task: task.complete
      cancel_task: task.cancel
      onboard_account: account.onboard
      stop_twin: twin.stop
      add_document: knowledge.ingest
      forget_memory: memory.retract
      install_connector: connector.install
      configure_connector: connector.configure
      enable_connector: connector.enable
      disable_connector: connector.disable
      remove_connector: connector.remove
      start_sync: sync.start
      add_webhook: webhook.register
      remove_webhook: webhook.remove
      map_fields: schema.register
      install_app: app.install
      consent_to_app: app.consent
      suspend_app: app.suspend
      resume_app: app.resume
      uninstall_app: app.uninstall
  get_action_plan:
    description: Show a plan, its state and who must still decide.
    capability: plans.show
  approve_action:
    description: Confirm your own plan or approve a colleague's, by its id and hash.
    capability: plans.accept
  store_in_spine:
    description: Propose something for the workspace to keep. It is stored once the plan is confirmed or approved.
    actions:
      observation: observation.record
      decision: decision.record
      memory: memory.propose

# The Pool answers these itself.
capabilities:
  actions.available: {builtin: discover}
  plans.waiting: {builtin: plan.list, scopes: read:governance}
  plans.show: {builtin: plan.get, scopes: read:governance}
  plans.accept: {builtin: plan.approve, scopes: write:governance, roles: [member, manager, admin]}
