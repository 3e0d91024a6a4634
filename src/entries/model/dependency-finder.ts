import type { EntrySet } from "./entry-set.ts";
import { addressesOf, type EntryNode } from "./node.ts";
import type { Address } from "./references.ts";

/**
 * Looks for a node of one set that passes `test`, and that a given node depends on or that depends on it.
 * A namespace or group in which nothing passed is not searched again, so a changeset pays for each once.
 */
export class DependencyFinder {
  readonly #set: EntrySet;
  readonly #test: (node: EntryNode) => boolean;
  readonly #cleared = { dependingOn: new Set<Address>(), at: new Set<Address>() };

  constructor(set: EntrySet, test: (node: EntryNode) => boolean = () => true) {
    this.#set = set;
    this.#test = test;
  }

  dependentOf(node: EntryNode): EntryNode | undefined {
    return this.#set.size === 0 ? undefined : this.#search(addressesOf(node), "dependingOn");
  }

  dependencyOf(node: EntryNode): EntryNode | undefined {
    return this.#set.size === 0 ? undefined : this.#search(node.references, "at");
  }

  #search(addresses: readonly Address[], lookUp: "dependingOn" | "at"): EntryNode | undefined {
    for (const address of addresses) {
      if (this.#cleared[lookUp].has(address)) continue;
      for (const node of this.#set[lookUp](address)) if (this.#test(node)) return node;
      this.#cleared[lookUp].add(address);
    }
    return undefined;
  }
}
