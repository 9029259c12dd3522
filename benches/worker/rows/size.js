import { gzipSync } from "node:zlib";
import { REFERENCE } from "../../../tests/worker/support/poolc.js";
import { poolcSide, sidesFor } from "../sides.js";
import { figure, printHead, printRow } from "../table.js";

function print(name, { modules }) {
  const bytes = Buffer.concat(Object.values(modules).map((contents) => Buffer.from(contents)));
  printRow(name, figure(bytes.length / 1000), figure(gzipSync(bytes).length / 1000));
}

export async function size() {
  printHead("Kilobytes of all the modules:", "Worker", "as built", "gzipped");
  print("poolc, the reference registry", await poolcSide(REFERENCE));
  for (const side of await sidesFor(60)) print(`${side.name}, 60 capabilities`, side);
}
