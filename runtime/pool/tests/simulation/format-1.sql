INSERT INTO poolc_plans (args, created, demands, due, expires, hash, id, origin, outcome, prune_after, repeat_key, repeat_until, requester, result, stamp, state, tenant, terms, workspace) VALUES (
  '{"amount":500}',
  1800000000000,
  '{"approvals":[{"quorum":2,"roles":["manager"]}],"why":["A rule asks for it, given these arguments and who is asking."]}',
  1800000060000,
  1800003600000,
  'fa01f21500b7e5c01b03ceacb9ee342e69605e038ac59d1c4774f1382e402070',
  '8433fba145f2d1cf7a3cd617f67e7824',
  '{"caller":{"claims":null,"client_id":"","installation":null,"scopes":[],"tenant":"default","user":"requester","workspace":"default"},"canonical":false,"description":"Pays.","envelope":{"channel":null,"client_id":null,"connectors":[],"correlation_id":"2fa9d7bf8771701c8912fd0b748d510b","effect":"write","idempotency_key":"8433fba145f2d1cf7a3cd617f67e7824","installation_id":null,"policy_version":null,"purpose":"call","roles":["member","manager"],"tenant_id":"default","traceparent":"00-2fa9d7bf8771701c8912fd0b748d510b-03334526da243828-00","user_id":"requester","workspace_id":"default"},"fingerprint":"40058e93b3e922e0e5eb778d4269977c2600d4da66f0c7f7ea6ac7e076d30646","keyed":false,"promote":true,"reconcile":true,"redact":[],"waited":true}',
  '{}',
  null,
  '810063332555b44a5ebeffb74f1d13fd75ce0bab0b2410ca2e1fd7d35d99b5e4',
  1800003660000,
  'requester',
  null,
  '90ac434b79fc9b9a8cf3373bc51fbc8a',
  'pending',
  'default',
  '{"action":null,"args":"0780491803d7a0848aa262e346d8b1a3d7cfa31fe7655948de034ec7c10f84d0","capability":"money.pay","effect":"write","expires":1800003600000,"installation":"","nonce":"47e60121f90e0d241d499c379a08142e","routes":[{"adapter":"mcp_invoke","encoding":"json","method":null,"on":[false,false,false],"operation":"pay","payload":"0fd258fead25d814633a3f89e98637cb86411c04c47b597c0e926d11df59b786","runtime":"bank"}],"scopes":[],"tenant":"default","tool":"pay","user":"requester","workspace":"default"}',
  'default'
);
INSERT INTO poolc_votes (caller, plan, roles, time, voter) VALUES (
  '{"claims":null,"client_id":"","installation":null,"scopes":[],"tenant":"default","user":"first","workspace":"default"}',
  '8433fba145f2d1cf7a3cd617f67e7824',
  '["member","manager"]',
  1800000000000,
  'first'
);
INSERT INTO poolc_outbox (attempts, body, due, id, kind, plan) VALUES (
  0,
  '{"action":null,"attempts":[],"client_id":"","context_invalid":null,"correlation_id":"2fa9d7bf8771701c8912fd0b748d510b","decision":{"approvals":[{"quorum":2,"roles":["manager"]}],"capability":"money.pay","decision":"approval","reason":null,"route":null,"rules":["large"]},"down":[],"duration_ms":0,"evidence":null,"gate":null,"id":"2fa9d7bf8771701c8912fd0b748d510b","input":{"invalid":null,"redacted":[],"sha256":"0780491803d7a0848aa262e346d8b1a3d7cfa31fe7655948de034ec7c10f84d0"},"installation_id":null,"outcome":"planned","plan":"8433fba145f2d1cf7a3cd617f67e7824","registry":"9acc9450cbf0998d7cc4d7bb2440d3ec3f23c26291ee5d0fd6997d511c6cb53d","tenant":"default","time":1800000000000,"tool":"pay","traceparent":"00-2fa9d7bf8771701c8912fd0b748d510b-03334526da243828-00","type":"call","user":"requester","workspace":"default","context":{"attributes":{},"connectors":{},"domains":[],"entity_types":[],"pins":{},"policy_version":"","roles":["member","manager"],"scopes":[],"tenant":"default","tier":"pro","user":"requester","workspace":"default"}}',
  1800000060000,
  '2fa9d7bf8771701c8912fd0b748d510b',
  'audit',
  '8433fba145f2d1cf7a3cd617f67e7824'
);
INSERT INTO poolc_outbox (attempts, body, due, id, kind, plan) VALUES (
  0,
  '{"action":null,"approvals":[{"quorum":2,"roles":["manager"]}],"event":"plan.waiting","expires":"2027-01-15T09:00:00Z","hash":"fa01f21500b7e5c01b03ceacb9ee342e69605e038ac59d1c4774f1382e402070","id":"8433fba145f2d1cf7a3cd617f67e7824:notify:pending","plan":"8433fba145f2d1cf7a3cd617f67e7824","review_url":null,"state":"pending","tenant":"default","tool":"pay","user":"requester","workspace":"default"}',
  1800000060000,
  '8433fba145f2d1cf7a3cd617f67e7824:notify:pending',
  'notify',
  '8433fba145f2d1cf7a3cd617f67e7824'
);
INSERT INTO poolc_outbox (attempts, body, due, id, kind, plan) VALUES (
  0,
  '{"action":null,"approvals":[{"quorum":2,"roles":["manager"]}],"by":"first","capability":"money.pay","correlation_id":"b33f9e6ffae92ad07f236bcdecd87b4e","event":"vote","evidence":null,"hash":"fa01f21500b7e5c01b03ceacb9ee342e69605e038ac59d1c4774f1382e402070","id":"8433fba145f2d1cf7a3cd617f67e7824:audit:vote:a7937b64b8caa58f03721bb6bacf5c78","plan":"8433fba145f2d1cf7a3cd617f67e7824","reason":null,"registry":"9acc9450cbf0998d7cc4d7bb2440d3ec3f23c26291ee5d0fd6997d511c6cb53d","route":null,"state":"pending","tenant":"default","time":1800000000000,"tool":"pay","type":"plan","user":"requester","voters":[],"workspace":"default"}',
  1800000060000,
  '8433fba145f2d1cf7a3cd617f67e7824:audit:vote:a7937b64b8caa58f03721bb6bacf5c78',
  'audit',
  '8433fba145f2d1cf7a3cd617f67e7824'
);
