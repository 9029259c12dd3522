// Stand-ins that keep state, for the harness's `bindings`. The reference Pool's other runtimes just echo.

import { readFileSync } from "node:fs";

/** @type {import("miniflare").V4WorkerOptions} */
const services = {
  name: "services",
  modulesRoot: "/",
  modules: ["index.js", "promotion.js", "tenant.js"].map((file) => ({
    type: "ESModule",
    path: `/${file}`,
    contents: readFileSync(new URL(`worker/${file}`, import.meta.url), "utf8"),
  })),
  durableObjects: { TENANTS: { className: "Tenant", useSQLite: true } },
  serviceBindings: { POOL: { name: "pool", entrypoint: "Internal" } },
};

const SERVICES = ["SPINE", "PIPELINE", "KNOWLEDGE", "PROVIDER_MANAGEMENT", "TASK_MANAGEMENT"];
const CONSUMERS = ["MEMORY_PROMOTE", "KNOWLEDGE_QUEUE", "WORKFLOW"];

export const standIns = Object.fromEntries([...SERVICES, ...CONSUMERS].map((binding) => [binding, services]));
