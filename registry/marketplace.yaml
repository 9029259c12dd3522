# The installations through which AI hosts and plugins reach this Pool.

x-transition: &transition
  effect: write
  scopes: write:governance
  roles: [manager, admin]
  mode: proposal
  input:
    type: object
    required: [installation_id]
    properties:
      installation_id: {$ref: schemas/common.yaml#/id}

capabilities:
  app.install:
    <<: *transition
    description: Install an app. It can do nothing until it has consent.
    tags: [grants-access]
    input:
      type: object
      required: [app_id]
      properties:
        app_id: {$ref: schemas/common.yaml#/id}
    route: marketplace_installer install

  app.consent:
    <<: *transition
    description: Consent to what an installed app asks for. An admin approves it.
    mode: approval
    approvers: {roles: [admin]}
    route: marketplace_installer consent

  app.suspend:
    <<: *transition
    description: Stop an app from acting, until it is resumed.
    tags: [shutoff]
    route: marketplace_installer suspend

  app.resume:
    <<: *transition
    description: Let a suspended app act again.
    tags: [grants-access]
    route: marketplace_installer resume

  app.uninstall:
    <<: *transition
    description: Remove an app and its consent. This cannot be undone.
    tags: [irreversible]
    mode: approval
    approvers: {roles: [admin]}
    route: marketplace_installer uninstall
