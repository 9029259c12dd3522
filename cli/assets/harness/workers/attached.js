// Runs on workerd, as the main module of an attached Worker. No tail hears of a Workflow's exceptions, so this logs them.

import { WorkflowEntrypoint } from "cloudflare:workers";
// @ts-expect-error `dev.js` puts the file's name here.
import * as attached from "ATTACHED";

// @ts-expect-error As above.
export * from "ATTACHED";
export default attached.default ?? {};

/** @param {() => unknown} work */
async function reported(work) {
  try {
    return await work();
  } catch (error) {
    console.error("A Workflow threw", error);
    throw error;
  }
}

/** A step that throws is tried again for minutes before `run` hears of it. @param {any} step */
function withReports(step) {
  /** @param {unknown} argument */
  const watched = (argument) =>
    typeof argument === "function"
      ? (/** @type {unknown[]} */ ...given) => reported(() => argument(...given))
      : argument;
  return new Proxy(step, {
    get: (_, key) => (key === "do" ? (/** @type {unknown[]} */ ...given) => step.do(...given.map(watched)) : step[key]),
  });
}

for (const exported of new Set(Object.values(attached))) {
  const prototype = /** @type {any} */ (exported)?.prototype;
  if (!(prototype instanceof WorkflowEntrypoint)) continue;
  const { run } = prototype;
  prototype.run = function (event, step) {
    return reported(() => run.call(this, event, withReports(step)));
  };
}
