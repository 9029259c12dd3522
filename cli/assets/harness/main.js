// What `poolc dev` and `poolc token` run: `main.js dev PORT` or `main.js token CONTEXT`.
// The registry's description is the first line of standard input. For `dev`, each further line is a newer one.

import { createInterface } from "node:readline";
import { claimsOf, warningAbout } from "./contexts.js";
import { Issuer } from "./issuer.js";

const [command, argument] = process.argv.slice(2);
const input = createInterface({ input: process.stdin });
// The pipe closes however poolc ends, even by SIGKILL. Miniflare stops workerd when this process exits.
input.on("close", () => process.exit());
process.stdout.on("error", () => process.exit());

try {
  const lines = input[Symbol.asyncIterator]();
  const { value: line } = await lines.next();
  /** @type {import("./description.js").Built} */
  const description = JSON.parse(line);
  if (command === "token") {
    const context = description.contexts[argument];
    const warning = warningAbout(description, argument);
    if (warning) console.error(warning);
    const token = new Issuer(description).sign(claimsOf(description, argument, context));
    process.stdout.write(`${token}\n`, () => process.exit());
  } else {
    // Imported late, so that a token needs no npm package.
    const { develop } = await import("./dev.js");
    await develop(description, lines, Number(argument));
  }
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exit(2);
}
