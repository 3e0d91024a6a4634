import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

/**
 * The environment for a server whose Lua `<` does not follow byte order. Where glibc's localedef is
 * at hand, that is a locale built in `dir` which sorts backwards: many machines have no other but C.
 */
export function nonByteCollation(dir) {
  const bytes = Array.from({ length: 256 }, (_, byte) => byte.toString(16).toUpperCase().padStart(2, "0"));
  const names = bytes.map((hex) => `<U00${hex}>`);
  const codes = bytes.map((hex, index) => `${names[index]} /x${hex}`);
  const write = (file, lines) => writeFileSync(join(dir, file), `${lines.flat().join("\n")}\n`);
  write("charmap", ["<code_set_name> BYTES", "<escape_char> /", "CHARMAP", codes, "END CHARMAP"]);
  write("source", [
    "LC_COLLATE",
    "order_start forward",
    names.toReversed(),
    "UNDEFINED",
    "order_end",
    "END LC_COLLATE",
  ]);
  const { error } = spawnSync("localedef", ["-c", "-f", "./charmap", "-i", "./source", "./backwards"], {
    cwd: dir,
  });
  return error ? { LC_ALL: "en_US.UTF-8" } : { LOCPATH: dir, LC_ALL: "", LC_COLLATE: "backwards" };
}
