#!/usr/bin/env node
// Runs the command in the package that npm chose for this platform.
const { spawn } = require("node:child_process");
const { dirname, join } = require("node:path");
const { isatty } = require("node:tty");
const { name, version, bin } = require("./package.json");

const platform = `${process.platform}-${process.arch}`;
const [command] = Object.keys(bin);

function fail(problem) {
  console.error(`error: ${problem}`);
  process.exit(1);
}

function findProgram() {
  try {
    const manifest = require.resolve(`${name}-${platform}/package.json`);
    return join(dirname(manifest), require(manifest).bin[command]);
  } catch {
    fail(
      `${name} ${version} has no package for ${platform} here; ` +
        `install it from its registry without --omit=optional, or install the .tgz for ${platform}`,
    );
  }
}

const child = spawn(findProgram(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start ${command}: ${error.message}`));

const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
for (const signal of signals) {
  process.on(signal, () => {
    // A terminal sends Ctrl+C to the child too, which would take a second one for a demand to quit.
    const isFromTerminal = signal === "SIGINT" && [0, 1, 2].some(isatty);
    if (!isFromTerminal) child.kill(signal);
  });
}

child.on("exit", (status, signal) => {
  process.exitCode = status ?? 1;
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
