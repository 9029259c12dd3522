// Runs the `poolc` of this checkout. `cargo build` makes it, and `make test` does that first.

import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../../..");
export const REFERENCE = join(ROOT, "registry.yaml");

const target = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target");
const toolchain = join(ROOT, ".toolchain");

export const POOLC = join(target, "debug/poolc");
export const ENV = {
  POOLC_CACHE_DIR: join(target, "poolc-cache"),
  ...(existsSync(toolchain) && { POOLC_TOOLCHAIN: toolchain }),
  ...process.env,
};

/** Resolves to `{status, stdout, stderr}`, whatever the exit status. */
export function run(program, args, { input = "", env, cwd = ROOT } = {}) {
  return new Promise((done) => {
    const options = { cwd, env: { ...ENV, ...env }, maxBuffer: 2 ** 28 };
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      done({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr });
    });
    // A program may exit without reading its input.
    child.stdin.on("error", () => {}).end(input);
  });
}

/** Resolves to what poolc printed, and rejects unless it succeeded. */
export async function poolc(args, options) {
  const { status, stdout, stderr } = await run(POOLC, args, options);
  if (status !== 0) throw new Error(`poolc ${args.join(" ")} ended with ${status}\n${stdout}${stderr}`);
  return stdout;
}

const scratch = mkdtempSync(join(tmpdir(), "poolc-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A new folder with these files in it. It is removed when the process ends. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(scratch, "folder-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(join(folder, name, ".."), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** Writes a registry to a new folder, and returns its path. */
export const registryFile = (yaml) => join(folderWith({ "registry.yaml": yaml }), "registry.yaml");
