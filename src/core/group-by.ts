/** The items under each key, in their order. An item may have several keys, or none. */
export function groupBy<Item, Key>(items: Iterable<Item>, keysOf: (item: Item) => Iterable<Key> | undefined) {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    for (const key of keysOf(item) ?? []) {
      const group = groups.get(key);
      if (group) group.push(item);
      else groups.set(key, [item]);
    }
  }
  return groups;
}
