// Compiles each bundle once. Node never frees a module, whether from a `data:` URL or `vm.SourceTextModule`,
// so a bundle becomes a function, which is freed like any value.
import { compileFunction } from "node:vm";
import { LRUCache } from "lru-cache";

/** By hash, so that versions and tenants with the same code share it. The least recently used go first. */
const compiled = new LRUCache({ max: 500 });

/** A new copy of the app's module, so that no variable carries a credential or a tenant's data to another hook. */
export function instantiate({ sha256, code }) {
  if (!compiled.has(sha256)) compiled.set(sha256, compile(code, sha256));
  return compiled.get(sha256)();
}

/** hotshelf's bundles have no imports, and end in their only export statement. */
function compile(code, sha256) {
  const end = code.lastIndexOf("export{");
  const app = /[{,]([\w$]+) as default[,}]/.exec(code.slice(end))?.[1];
  if (!app) throw new Error("This bundle was not made by hotshelf's loader.");
  const body = `"use strict"; return (async () => {${code.slice(0, end)}\n;return ${app}})()`;
  // The parameters hide two globals from mistakes, though not from malice.
  return compileFunction(body, ["fetch", "process"], { filename: `bundle-${sha256}.js` });
}
