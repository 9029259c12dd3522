// Turns an audit event, from the Worker's log or from the audit queue's stand-in, into one line for a terminal.

/** A client chooses a tool's name, and must not steer the terminal with it. @param {string} text */
export const printable = (text) =>
  text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (it) => `\\u{${it.codePointAt(0)?.toString(16)}}`);

/** `undefined` for a line that is no such event. @param {string} line From the Pool or a stand-in, whose JSON is sound. */
export function callLine(line) {
  const json = /^(?:\w+ received )?(\{.*"type":"(?:call|plan)".*\})$/s.exec(line)?.[1];
  const event = json && JSON.parse(json);
  if (!event?.registry) return undefined;
  const { decision, outcome } = event;
  const said =
    event.type === "plan"
      ? [`plan ${event.plan}`, event.event, event.by && `by ${event.by}`, event.reason]
      : [
          decision?.decision,
          decision?.reason ?? (outcome !== "ok" && outcome),
          decision?.rules?.length > 0 && `(${decision.rules.join(", ")})`,
          ...event.attempts.map((/** @type {{runtime: string}} */ { runtime }) => `-> ${runtime}`),
          event.plan && `plan ${event.plan}`,
          `${event.duration_ms} ms`,
        ];
  const what = [event.tool, event.action].filter(Boolean).join(".");
  return printable(
    [new Date(event.time).toTimeString().slice(0, 8), event.user, what, ...said].filter(Boolean).join("  "),
  );
}
