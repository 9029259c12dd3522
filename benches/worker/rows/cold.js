// CPU time from the start of a process to its first governed read, less that of a process with an empty Worker.

import assert from "node:assert/strict";
import { callOf } from "../agreement.js";
import { emptySide, sidesFor } from "../sides.js";
import { figure, median, printHead, printRow, SIDE_COLUMNS, sideCells } from "../table.js";
import { configure, start } from "../workerd.js";
import { lines } from "../workload.js";

const ROUNDS = 15;
const DATA = { lines: lines(400) };

async function firstReply(config) {
  const server = await start(config);
  await server.answerWith(DATA);
  const { result } = JSON.parse(await server.send(callOf("quote_0", { amount: 1 })));
  const milliseconds = server.cpu() / 1000;
  await server.stop();
  return { milliseconds, result };
}

export async function cold(sizes) {
  printHead("Milliseconds of CPU from a cold isolate to the first reply:", "capabilities", ...SIDE_COLUMNS);
  const empty = configure(await emptySide());
  for (const size of sizes) {
    const configs = (await sidesFor(size)).map(configure);
    const rounds = Array.from({ length: ROUNDS }, () => []);
    for (const round of rounds) {
      const base = await firstReply(empty);
      for (const config of configs) {
        const { milliseconds, result } = await firstReply(config);
        assert.deepEqual(result.structuredContent, DATA);
        round.push(milliseconds - base.milliseconds);
      }
    }
    printRow(figure(size), ...sideCells(rounds, median, 1));
  }
}
