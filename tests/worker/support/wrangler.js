// The locked Wrangler, with no account and with everything that would leave the machine turned off.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith, ROOT, run } from "./poolc.js";

export const GUIDE = readFileSync(join(ROOT, "docs/deployment.md"), "utf8");

export function wrangler(args, cwd) {
  // Wrangler has no switch for its update check, but it trusts a recent answer.
  const home = folderWith({ "update-check/wrangler-latest.json": '{"latest":null,"lastUpdate":9999999999999}' });
  const env = {
    TMPDIR: home,
    HOME: home,
    XDG_CONFIG_HOME: home,
    DO_NOT_TRACK: "1",
    WRANGLER_SEND_METRICS: "false",
    WRANGLER_SEND_ERROR_REPORTS: "false",
    WRANGLER_HIDE_BANNER: "true",
    WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
    CLOUDFLARE_CF_FETCH_ENABLED: "false",
  };
  return run(process.execPath, [join(ROOT, "node_modules/wrangler/bin/wrangler.js"), ...args], { cwd, env });
}
