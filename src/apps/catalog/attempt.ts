/** Says that the answer is not at hand. `undefined` says that there is none. */
export const MISS = Symbol("miss");
export type Attempt<T> = T | typeof MISS;
