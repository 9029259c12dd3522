// Runs on workerd, as the tail of one attached Worker, whose uncaught exceptions would otherwise reach no log.

/** @type {ExportedHandler<{ FILE: string }>} */
export default {
  tail(events, { FILE }) {
    for (const { name, message, stack } of events.flatMap((event) => event.exceptions)) {
      console.error([`${FILE} threw ${name}: ${message}`, stack].filter(Boolean).join("\n"));
    }
  },
};
