// Lets `npm start` and `npm test` work in a fresh clone: installs the dependencies unless they are all there.
import { spawnSync } from "node:child_process";

const npm = (args, stdio) => spawnSync(`npm ${args} --include=dev`, { shell: true, stdio }).status;

if (npm("ls", "ignore") !== 0) {
  // The caller builds next, and no dependency needs its install script.
  process.exitCode = npm("install --ignore-scripts --no-audit --no-fund", "inherit") ?? 1;
}
