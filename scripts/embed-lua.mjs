// Turns lua/*.lua into string constants, so that the installed package reads no script from disk.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

const luaFolder = new URL("../lua/", import.meta.url);

function expand(name, included = new Set()) {
  if (included.has(name)) return "";
  included.add(name);
  return readFileSync(new URL(`${name}.lua`, luaFolder), "utf8")
    .replace(/^--- @include (\S+)\r?$/gm, (_, part) => expand(`includes/${part}`, included))
    .replace(/^\s*--.*\r?\n/gm, "");
}

const constants = readdirSync(luaFolder)
  .filter((file) => file.endsWith(".lua"))
  .map((file) => file.slice(0, -".lua".length))
  .map((name) => `  ${JSON.stringify(name)}: ${JSON.stringify(expand(name))},\n`);

writeFileSync(
  new URL("../src/redis/lua.generated.ts", import.meta.url),
  `// Generated from lua/ by scripts/embed-lua.mjs.\nexport const LUA = {\n${constants.join("")}};\n`,
);
