// A small Pool whose downstream echoes who called. Without `auth` it has the plainest settings.

import { registryFile } from "./poolc.js";

export const POOL_URL = "https://mcp.library.example/mcp";
export const ISSUER = "https://auth.library.example";

const PLAIN = `pool:
  auth: {issuer: "${ISSUER}", jwks_url: "${ISSUER}/jwks", origins: ["https://app.library.example"]}
`;

/** `auth` is YAML that opens `pool`. */
export const library = (auth = PLAIN) =>
  registryFile(`${auth}  name: library
  url: ${POOL_URL}
version: 1
roles: [reader, librarian, suspended]
scopes: ["books:read", "loans:read"]
runtimes:
  api: {adapter: service_http, service: api}
capabilities:
  self.get: {effect: read, input: {type: object, properties: {note: {}}}, route: api POST /self}
  loan.list: {effect: read, scopes: ["books:read", "loans:read"], route: api GET /loans}
governance:
  suspensions: {match: loan.list, when: '"suspended" in roles', mode: forbidden}
tools:
  whoami: {description: Says who you are., capability: self.get}
  list_loans: {description: Lists your loans., capability: loan.list}
`);
