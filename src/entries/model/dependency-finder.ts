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
  readonly #clearDependents = new Set<Address>();
  readonly #clearDependencies = new Set<Address>();

  constructor(set: EntrySet, test: (node: EntryNode) => boolean = () => true) {
    this.#set = set;
    this.#test = test;
  }

  dependentOf(node: EntryNode): EntryNode | undefined {
    if (this.#set.size === 0) return undefined;
    return this.#search(addressesOf(node), this.#clearDependents, (address) =>
      this.#set.dependingOn(address),
    );
  }

  dependencyOf(node: EntryNode): EntryNode | undefined {
    if (this.#set.size === 0) return undefined;
    return this.#search(node.references, this.#clearDependencies, (address) => this.#set.at(address));
  }

  #search(
    addresses: readonly Address[],
    clear: Set<Address>,
    nodesOf: (address: Address) => Iterable<EntryNode>,
  ) {
    for (const address of addresses) {
      if (clear.has(address)) continue;
      for (const node of nodesOf(address)) if (this.#test(node)) return node;
      clear.add(address);
    }
    return undefined;
  }
}
