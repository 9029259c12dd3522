// CPU time of `poolc build` and everything that it starts.

import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith, poolc, ROOT } from "../../../tests/worker/support/poolc.js";
import { figure, printHead, printRow } from "../table.js";

const TICKS_PER_SECOND = 100;

function childrensSeconds() {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[13]) + Number(fields[14])) / TICKS_PER_SECOND;
}

async function seconds(args, env) {
  const before = childrensSeconds();
  await poolc(args, { env });
  return childrensSeconds() - before;
}

export async function build() {
  printHead("Seconds of CPU for the reference registry:", "command", "clean", "after one edit", "edit / clean");
  for (const [name, args] of [
    ["`poolc build`", ["build"]],
    ["the build in `poolc dev`", ["dev", "--describe"]],
  ]) {
    const [folder, env] = [folderWith(), { POOLC_CACHE_DIR: folderWith() }];
    for (const path of ["registry.yaml", "registry"]) cpSync(join(ROOT, path), join(folder, path), { recursive: true });
    const command = [...args, "-f", join(folder, "registry.yaml")];
    const clean = await seconds(command, env);
    const tools = join(folder, "registry/tools.yaml");
    writeFileSync(tools, readFileSync(tools, "utf8").replace(/description: (?=\w)/, "$&Edited. "));
    const edited = await seconds(command, env);
    printRow(name, figure(clean, 1), figure(edited, 1), figure(edited / clean, 2));
  }
}
