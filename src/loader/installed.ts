// The packages and files that only an import needs. They are found beside this module when first used,
// so a replica that only reads never loads them, and a host's bundle does not hold them.
import { closeSync, openSync, statSync } from "node:fs";
import { devNull } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { RegistryError } from "../core/errors.ts";
import { asHostTrouble } from "./host-trouble.ts";

interface Packages {
  "jsonc-parser": typeof import("jsonc-parser");
  tar: typeof import("tar");
  undici: typeof import("undici");
}

const loaded: Partial<Packages> = {};

/** The compiled module of that name in the folder `worker`. */
export function workerFile(name: string): string {
  try {
    // This path names it from src/loader and from dist/loader alike. A bundler would follow a `new URL`.
    const file = join(dirname(fileURLToPath(import.meta.url)), "../../dist/loader/worker", `${name}.js`);
    statSync(file);
    return file;
  } catch (error) {
    throw (
      asHostTrouble(error) ??
      new RegistryError(
        "unavailable",
        "hotshelf cannot import apps from inside a bundle, as it needs its own files. " +
          'Keep "hotshelf" external in your bundler, and install it beside the bundle.',
        { retryable: false },
      )
    );
  }
}

export function loadPackage<Name extends keyof Packages>(name: Name): Packages[Name] {
  if (!loaded[name]) {
    // Node never again finds a package that it once lacked a descriptor for, so one is tried first.
    closeSync(openSync(devNull, "r"));
    // Not imported, as webpack would take the call out.
    loaded[name] = process.getBuiltinModule("node:module").createRequire(workerFile("main"))(name);
  }
  return loaded[name] as Packages[Name];
}
