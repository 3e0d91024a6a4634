/** Those who ask for one key while its work is under way share that work. Neither a result nor a failure is kept. */
export function shared<Key, Result>(
  underWay: Map<Key, Promise<Result>>,
  key: Key,
  work: () => Promise<Result>,
): Promise<Result> {
  const working = underWay.get(key) ?? work().finally(() => underWay.delete(key));
  underWay.set(key, working);
  return working;
}
