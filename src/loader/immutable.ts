function refuseChange(): never {
  throw new TypeError("A loaded app is shared and cannot be changed. Copy it first.");
}

const REFUSAL = { value: refuseChange };

// Own properties rather than a subclass, so that these still clone and compare as plain collections.
export function frozenMap<K, V>(entries: Iterable<readonly [K, V]>): ReadonlyMap<K, V> {
  const refusals = { set: REFUSAL, delete: REFUSAL, clear: REFUSAL };
  return Object.freeze(Object.defineProperties(new Map(entries), refusals));
}

export function frozenSet<T>(items?: Iterable<T>): ReadonlySet<T> {
  const refusals = { add: REFUSAL, delete: REFUSAL, clear: REFUSAL };
  return Object.freeze(Object.defineProperties(new Set(items), refusals));
}

/** An immutable copy of a tree of objects, arrays, Maps and Sets. Functions are shared. */
export function frozenCopy(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return Object.freeze(value.map(frozenCopy));
  if (value instanceof Set) return frozenSet([...value].map(frozenCopy));
  if (value instanceof Map) return frozenMap([...value].map(copyEntry));
  return Object.freeze(Object.fromEntries(Object.entries(value).map(copyEntry)));
}

function copyEntry<K>([key, member]: [K, unknown]): [K, unknown] {
  return [key, frozenCopy(member)];
}
